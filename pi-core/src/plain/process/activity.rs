//! What a command's processes have done so far, by the kernel's counters.

/// The counters of some processes at one moment. Two of these tell what happened between them.
///
/// Where the counters cannot be read, as on systems other than Linux, anything may have happened.
#[derive(Debug, Clone, Default)]
pub struct Activity {
    switches: Option<Counters>,
    output: Option<Counters>,
}

/// Each process's or thread's id, followed by its counts.
type Counters = Vec<u64>;

impl Activity {
    /// Whether none of the processes has run at all since `earlier`.
    pub fn has_slept_since(&self, earlier: &Self) -> bool {
        self.switches.is_some() && self.switches == earlier.switches
    }

    /// Whether none of the processes has written any data or started another since `earlier`. One
    /// may still have renamed or removed a file.
    pub fn has_written_nothing_since(&self, earlier: &Self) -> bool {
        self.output.is_some() && self.output == earlier.output
    }
}

#[cfg(unix)]
mod reading {
    use std::path::{Path, PathBuf};

    use rustix::process::Signal;

    use super::{Activity, Counters};
    use crate::plain::process::table::Process;

    impl Activity {
        pub(in crate::plain::process) fn of(processes: &[Process]) -> Self {
            let mut processes = processes.to_vec();
            processes.sort_by_key(|process| process.pid().as_raw_pid());
            Self {
                switches: switches(&processes),
                output: output(&processes),
            }
        }
    }

    fn folder_of(process: &Process) -> PathBuf {
        format!("/proc/{}", process.pid().as_raw_pid()).into()
    }

    /// A thread that has run since an earlier look is either still running, or has been switched
    /// out once more. See proc_pid_status(5).
    fn switches(processes: &[Process]) -> Option<Counters> {
        let mut counters = Vec::new();
        for process in processes {
            for thread in crate::plain::fs::entries(&folder_of(process).join("task")) {
                let status = read(&thread.join("status"))?;
                let voluntary = number(&status, "voluntary_ctxt_switches")?;
                // A thread that sleeps has been switched out, unless this kernel does not count.
                if field(&status, "State")?.starts_with('R') || voluntary == 0 {
                    return None;
                }
                counters.push(number(&status, "Pid")?);
                counters.push(voluntary);
                counters.push(number(&status, "nonvoluntary_ctxt_switches")?);
            }
        }
        (!counters.is_empty()).then_some(counters)
    }

    /// `write_bytes` also counts what is written through a memory map. See proc_pid_io(5).
    fn output(processes: &[Process]) -> Option<Counters> {
        // We have read files, so a zero means that this kernel does not count.
        if number(&read(Path::new("/proc/self/io"))?, "syscr")? == 0 {
            return None;
        }
        let mut counters = Vec::new();
        for process in processes {
            let folder = folder_of(process);
            let io = read(&folder.join("io"))?;
            counters.push(process.pid().as_raw_pid().unsigned_abs().into());
            counters.push(number(&io, "syscw")?);
            counters.push(number(&io, "write_bytes")?);
            counters.push(process.faults_of_ended_children);
            counters.extend(children(&folder)?);
        }
        (!counters.is_empty()).then_some(counters)
    }

    /// A child counts in its parent's numbers only once that has waited for it. Until then it is
    /// listed here, unless the parent ignores SIGCHLD. Then it leaves no trace, and this is `None`.
    fn children(folder: &Path) -> Option<Counters> {
        let status = read(&folder.join("status"))?;
        let ignored = u128::from_str_radix(field(&status, "SigIgn")?, 16).ok()?;
        if ignored & (1 << (Signal::CHILD.as_raw() - 1)) != 0 {
            return None;
        }
        let mut children = Vec::new();
        for thread in crate::plain::fs::entries(&folder.join("task")) {
            for id in read(&thread.join("children"))?.split_whitespace() {
                children.push(id.parse().ok()?);
            }
        }
        Some(children)
    }

    /// A thread's name in there may be any bytes.
    fn read(file: &Path) -> Option<String> {
        Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned())
    }

    fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = fields.find(|(key, _)| *key == name)?;
        Some(value.trim())
    }

    fn number(text: &str, name: &str) -> Option<u64> {
        field(text, name)?.parse().ok()
    }
}
