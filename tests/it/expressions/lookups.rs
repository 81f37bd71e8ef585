//! Look-ups in lists and objects that are long, or are used again.

use itertools::Itertools;

use super::all_hold;
use crate::scratch::Scratch;

#[test]
fn a_number_finds_the_first_key_that_spells_it() {
    for others in [0, 20] {
        let filler = (0..others).map(|n| format!(r#""k{n}": 0,"#)).join("");
        let record = format!(
            r#"{{"m": {{"2.50": 0, "2.500": 2, {filler} "07": 3, "7": 4, "1e1": 5, "-0": 6, "2.50": 1}}, "keys": [2.5, 7, 10, 0, 8]}}"#
        );
        all_hold(
            &record,
            "keys map (m[x] ?? 'no') == [1, 4, 5, 6, 'no']
             keys map ((m + {})[x] ?? 'no') == [1, 4, 5, 6, 'no']",
        );
    }
}

#[test]
fn a_list_answers_alike_before_and_after_it_is_indexed() {
    let spec = "$val names = ['Ann', 'Bo', 'Cy', 'Di', 'Ed']\n$val nets = ['10.0.0.0/8', '::1']\n\
        $def check(names, nets, name, ip) = [name in names, names containsCI name, name inCI names, cidr(ip, nets)]\n";
    let records = "{\"name\":\"ann\",\"ip\":\"10.1.1.1\"}\n{\"name\":\"Bo\",\"ip\":\"11.1.1.1\"}\n";
    let answers = "[false,true,true,true]\n[true,true,true,false]\n";
    Scratch::new()
        .file("a.spec", spec)
        .pipe(
            records.repeat(10),
            &["get", "-s", "a.spec", "check(names, nets, name, ip)"],
        )
        .gives(0, &answers.repeat(10));
}

#[test]
fn a_message_in_a_loop_is_sent_for_each_element() {
    let spec = "$when a.b (xs) => (seen = [])\n=> (payload = xs map (len(seen) + a.next(n = 1)))\n\
        $when a.next (n) => (seen = seen + [n])\n=> (payload = len(seen))\n";
    let record = format!(r#"{{"xs":[{}]}}"#, ["0"; 20].join(","));
    let expected = (0..20).map(|n| 2 * n + 1).join(",");
    Scratch::new()
        .file("a.spec", spec)
        .pipe(record, &["stream", "-s", "a.spec", "--send", "a.b"])
        .gives(0, &format!("[{expected}]\n"));
}
