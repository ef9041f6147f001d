//! `pi dist update`: moves a distribution to this version of the framework.

use std::hash::Hasher;
use std::path::Path;

use anyhow::{Context as _, Result};
use toml_edit::{Array, DocumentMut};

use super::cache::Cache;
use super::layout::VENDORED;
use super::{framework, generate};

pub async fn update(folder: &Path) -> Result<String> {
    let folder = std::path::absolute(folder)?;
    let vendored = folder.join(VENDORED);
    let old_id = std::fs::read_to_string(vendored.join("ID")).with_context(|| {
        format!(
            "{} is no distribution from `pi dist new`: it has no {VENDORED}",
            folder.display()
        )
    })?;
    let old_id = old_id.trim();
    if old_id == framework::ID {
        return Ok("It has this version of the framework already.".into());
    }

    let old_standard = framework::standard_features_in(&std::fs::read_to_string(
        vendored.join("pi-extensions/Cargo.toml"),
    )?)?;
    let is_edited = id_of_files(&vendored)? != old_id;
    let [manifest, lock_file] = ["Cargo.toml", "Cargo.lock"].map(|name| folder.join(name));
    let old_manifest = std::fs::read_to_string(&manifest)?;
    let old_lock = std::fs::read(&lock_file).unwrap_or_default();
    let (new_manifest, note) = with_new_extensions(&old_manifest, &old_standard)?;

    let old_copy = vendored.with_file_name(format!("pi-{}", super::cache::digest(old_id)));
    std::fs::rename(&vendored, &old_copy)
        .with_context(|| format!("cannot move {VENDORED} to {}", old_copy.display()))?;
    let replace = async {
        framework::write_plain(&vendored)?;
        framework::write(&manifest, &new_manifest)?;
        generate::resolve(&folder, &Cache::open()?).await
    };
    if let Err(error) = replace.await {
        let _ = std::fs::remove_dir_all(&vendored);
        std::fs::rename(&old_copy, &vendored)?;
        std::fs::write(&manifest, old_manifest)?;
        std::fs::write(&lock_file, old_lock)?;
        return Err(error.context("nothing was changed"));
    }

    let mut report = format!(
        "{VENDORED} now has version {}. Build it, and commit.{note}",
        framework::version()
    );
    if is_edited {
        report += &format!(
            "\nThe old copy had been edited, and is kept in {}.",
            old_copy.display()
        );
    } else {
        std::fs::remove_dir_all(old_copy)?;
    }
    Ok(report)
}

/// Works out the id of a copy of the framework, as `build.rs` does.
fn id_of_files(folder: &Path) -> Result<String> {
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
    {
        let path = entry?.into_path();
        let name = path
            .strip_prefix(folder)?
            .to_string_lossy()
            .replace('\\', "/");
        if path.is_file() && name != "ID" {
            files.push((name, std::fs::read(&path)?));
        }
    }
    files.sort();
    let mut hasher = fnv::FnvHasher::default();
    for (name, content) in files {
        hasher.write(&[name.as_bytes(), b"\0", &content, b"\0"].concat());
    }
    Ok(format!("{:016x}", hasher.finish()))
}

/// Returns the manifest, and a line for the user. A distribution that had all standard extensions
/// gets the new ones too. One that had a choice of them is told of the new ones.
fn with_new_extensions(manifest: &str, old_standard: &[String]) -> Result<(String, String)> {
    let mut added = framework::standard_features()?;
    added.retain(|name| !old_standard.contains(name));
    let mut document: DocumentMut = manifest.parse()?;
    let features = features_of(&mut document);
    let (Some(features), false) = (features, added.is_empty()) else {
        return Ok((manifest.into(), String::new()));
    };

    let has = |name: &str| {
        features
            .iter()
            .any(|feature| feature.as_str() == Some(name))
    };
    if has("standard") {
        return Ok((manifest.into(), String::new()));
    }
    let names = added.join(", ");
    if !old_standard.iter().all(|name| has(name)) {
        let note = format!(
            "\nNew standard extensions, which you can add to the features of pi-extensions: {names}."
        );
        return Ok((manifest.into(), note));
    }
    features.extend(added);
    Ok((
        document.to_string(),
        format!("\nIt has the new standard extensions: {names}."),
    ))
}

fn features_of(manifest: &mut DocumentMut) -> Option<&mut Array> {
    let dependencies = manifest.get_mut("dependencies")?.as_table_like_mut()?;
    let extensions = dependencies.get_mut("pi-extensions")?.as_table_like_mut()?;
    extensions.get_mut("features")?.as_array_mut()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_has_its_id_until_it_is_edited() -> Result<()> {
        let folder = tempfile::tempdir()?;
        framework::write_plain(folder.path())?;
        assert_eq!(id_of_files(folder.path())?, framework::ID);
        std::fs::write(folder.path().join("pi-core/build.rs"), "")?;
        assert_ne!(id_of_files(folder.path())?, framework::ID);
        Ok(())
    }
}
