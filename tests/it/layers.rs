//! A folder of the source imports only from those above it in the architecture's table.

#[test]
fn no_folder_imports_from_one_below_it() {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let first_cells = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("/` |"));
    let layers: Vec<_> = first_cells.map(|(folder, _)| folder).collect();
    assert!(layers.len() > 10);
    let mut breaches = Vec::new();
    for (position, layer) in layers.iter().enumerate() {
        for entry in walkdir::WalkDir::new(format!("src/{layer}")) {
            let path = entry.unwrap().into_path();
            if path.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            let text = std::fs::read_to_string(&path).unwrap();
            for lower in &layers[position + 1..] {
                let import = format!("crate::{lower}::");
                if text
                    .lines()
                    .any(|line| line.contains(&import) && !line.trim_start().starts_with("//"))
                {
                    breaches.push(format!("{} imports from {lower}", path.display()));
                }
            }
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}
