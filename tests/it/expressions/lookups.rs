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
fn captures_messages_and_uuids_in_a_loop_are_new_for_each_element() {
    let spec = "
$when a.b (xs) if (xs all (x ~= '(?<g>.*)' && upper(g) == upper(x)))
=> (payload = count(unique((xs map ([a.id(n = 1)])) + (xs map ([uuid()])))))
$when a.id (n) => (payload = uuid())
";
    let record = serde_json::json!({"xs": ('a'..='l').collect_vec()}).to_string();
    Scratch::new()
        .file("a.spec", spec)
        .pipe(record, &["stream", "-s", "a.spec", "--send", "a.b"])
        .gives(0, "24\n");
}
