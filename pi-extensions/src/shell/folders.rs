//! Follows a script from folder to folder.

use super::{Invocation, Reader, UNKNOWN};

impl Reader {
    /// Takes `cd`, `pushd` or `popd`, and the source that follows it.
    pub(super) fn change_folder(&mut self, command: &Invocation, rest: &str) {
        let goes_back = command.program == "popd" || command.arguments == ["-"];
        let target = match command.operands().next() {
            _ if goes_back => self.left.pop().unwrap_or_else(|| self.cwd.clone()),
            Some(word) => command.path(word),
            None => self.variable("HOME").into(),
        };
        let names = |word: &String| target.file_name().is_some_and(|name| word.contains(&*name.to_string_lossy()));
        let may_exist = target.is_dir()
            || target.to_string_lossy().contains(UNKNOWN)
            || self.script.commands.iter().any(|earlier| earlier.arguments.iter().any(names));
        // After a `cd` that fails and is not checked, the script goes on where it was.
        if may_exist || ["&&", "||"].iter().any(|check| rest.trim_start().starts_with(check)) {
            let before = std::mem::replace(&mut self.cwd, target);
            self.left.extend((command.program != "popd").then_some(before));
        }
    }
}
