//! What librdkafka's errors mean for a run.

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

/// Whether a retry may get past an error. These are the network's, and those that Kafka's protocol calls retriable.
///
/// Any other error ends the run: after some, such as a batch that does not decompress, librdkafka skips records.
pub(super) fn is_retriable(code: Code) -> bool {
    use Code::*;
    let of_network = [
        BrokerTransportFailure,
        AllBrokersDown,
        Resolve,
        SSL,
        NetworkException,
        BrokerNotAvailable,
    ];
    let of_time = [
        OperationTimedOut,
        TimedOutQueue,
        RequestTimedOut,
        PollExceeded,
        DestroyBroker,
        ThrottlingQuotaExceeded,
    ];
    let of_leader = [
        LeaderNotAvailable,
        NotLeaderForPartition,
        PreferredLeaderNotAvailable,
        ListenerNotFound,
        NotController,
        OffsetNotAvailable,
    ];
    let of_replicas = [
        ReplicaNotAvailable,
        NotEnoughReplicas,
        NotEnoughReplicasAfterAppend,
    ];
    // A broker that answers with one of these has sent no records, so librdkafka asks for the same ones again.
    let of_fetch = [
        KafkaStorageError,
        InvalidMessage,
        Unknown,
        FetchSessionIdNotFound,
        InvalidFetchSessionEpoch,
        InconsistentTopicId,
    ];
    let of_epoch = [FencedLeaderEpoch, UnknownLeaderEpoch, UnstableOffsetCommit];
    let of_coordinator = [
        WaitingForCoordinator,
        NotCoordinator,
        CoordinatorNotAvailable,
        CoordinatorLoadInProgress,
    ];
    [
        &of_network[..],
        &of_time,
        &of_leader,
        &of_replicas,
        &of_fetch,
        &of_epoch,
        &of_coordinator,
        &STALE_MEMBER,
    ]
    .iter()
    .any(|codes| codes.contains(&code))
}

/// Whether a broker does not know of the topic, as some do not while it is being made.
pub(super) fn is_unknown_topic(code: Code) -> bool {
    use Code::*;
    [
        UnknownTopicOrPartition,
        UnknownTopicId,
        UnknownTopic,
        UnknownPartition,
    ]
    .contains(&code)
}

/// Whether a connection dropped or timed out during a login, so that the broker has not refused it.
///
/// In the handshake librdkafka gives this the code of a refusal, and only its text tells them apart.
pub(super) fn is_interrupted_login(code: Code, reason: &str) -> bool {
    let signs = match code {
        Code::Authentication => [
            "handshake failed: Local: Broker transport failure",
            "handshake failed: Local: Timed out",
            "handshake failed: Local: SSL error",
        ],
        _ if is_retriable(code) => [
            "in state AUTH_HANDSHAKE",
            "in state AUTH_REQ",
            "SaslAuthenticateRequest failed",
        ],
        _ => return false,
    };
    signs.iter().any(|sign| reason.contains(sign))
}

/// Whether the group has refused a member that is out of date, so that a retry is of no use.
pub(super) fn is_stale_member(error: &KafkaError) -> bool {
    error
        .rdkafka_error_code()
        .is_some_and(|code| STALE_MEMBER.contains(&code))
}

const STALE_MEMBER: [Code; 6] = {
    use Code::*;
    [
        RebalanceInProgress,
        UnknownMemberId,
        AssignmentLost,
        StaleMemberEpoch,
        FencedMemberEpoch,
        IllegalGeneration,
    ]
};
