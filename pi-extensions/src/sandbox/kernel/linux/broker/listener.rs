//! The kernel's interface for paused calls: the command installs the filter, and sends us the
//! descriptor on which its calls arrive.

#![expect(
    unsafe_code,
    reason = "the only safe wrapper of seccomp's notifications needs a C library"
)]

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

/// From the kernel's `linux/seccomp.h`. The caller and the broker then take turns on one processor.
const SYNC_WAKE_UP: libc::c_ulong = 1;

const CONTROL_SPACE: usize = rustix::cmsg_space!(ScmRights(1));

pub enum Answer {
    /// The kernel makes the call, under Landlock's rules.
    Continue,
    Done,
    Failed(Errno),
    Opened {
        file: OwnedFd,
        closes_on_exec: bool,
    },
}

/// The command's end.
pub struct Interception {
    program: Vec<libc::sock_filter>,
    socket: UnixStream,
}

impl Interception {
    pub fn new(program: Vec<libc::sock_filter>, socket: UnixStream) -> Self {
        Self { program, socket }
    }

    /// This runs between `fork` and `exec`, so it neither allocates nor takes a lock.
    pub fn install(&self) -> io::Result<()> {
        let program = libc::sock_fprog {
            len: self.program.len() as u16,
            filter: self.program.as_ptr().cast_mut(),
        };
        // `WAIT_KILLABLE_RECV` keeps a signal from restarting a call that the broker has already made.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: The kernel only reads the program.
        let listener = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
        if listener < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: The call has returned a new descriptor.
        let listener = unsafe { OwnedFd::from_raw_fd(listener as RawFd) };

        let descriptors = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); CONTROL_SPACE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let data = [IoSlice::new(&[0])];
        rustix::net::sendmsg(&self.socket, &data, &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}

/// The broker's end. Once it is dropped, the paused kinds of call fail with `ENOSYS`.
pub struct Listener(OwnedFd);

impl Listener {
    /// Fails if the command is never started.
    pub fn receive(socket: UnixStream) -> io::Result<Self> {
        let mut space = [MaybeUninit::uninit(); CONTROL_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        retry_on_intr(|| {
            let mut byte = [0];
            let mut data = [IoSliceMut::new(&mut byte)];
            rustix::net::recvmsg(&socket, &mut data, &mut control, RecvFlags::CMSG_CLOEXEC)
        })?;
        let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next() else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let listener = descriptors.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        // This only saves time, and fails before Linux 6.6.
        // SAFETY: The request takes a number, and touches no memory.
        unsafe {
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            )
        };
        Ok(Self(listener))
    }

    /// Waits for a call. `None` once no process has the filter.
    pub fn next(&self) -> io::Result<Option<libc::seccomp_notif>> {
        loop {
            let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
            retry_on_intr(|| rustix::event::poll(&mut waiting, None))?;
            let events = waiting[0].revents();
            if events.contains(PollFlags::HUP) {
                return Ok(None);
            }
            // `poll` reports `POLLERR` if a signal has interrupted its wait for the listener's lock.
            if !events.contains(PollFlags::IN) {
                continue;
            }
            // SAFETY: It has only numbers, and the kernel wants them all to be zero.
            let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: This is the request's type.
            match unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) } {
                Ok(_) => return Ok(Some(request)),
                // A signal has reached the caller in the meantime.
                Err(Errno::NOENT) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Whether the caller is still there, so that its number has not gone to another process.
    pub fn is_waiting(&self, mut id: u64) -> bool {
        // SAFETY: This is the request's type.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.is_ok()
    }

    pub fn respond(&self, id: u64, answer: Answer) {
        let mut response = libc::seccomp_notif_resp {
            id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match answer {
            Answer::Continue => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Done => {}
            Answer::Failed(error) => response.error = -error.raw_os_error(),
            Answer::Opened {
                file,
                closes_on_exec,
            } => match self.hand_over(id, file, closes_on_exec) {
                Ok(number) => response.val = number.into(),
                Err(error) => response.error = -error.raw_os_error(),
            },
        }
        // This fails only if the caller has been killed.
        // SAFETY: This is the request's type.
        let _ = unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// Returns the file's number in the caller.
    fn hand_over(&self, id: u64, file: OwnedFd, closes_on_exec: bool) -> Result<RawFd, Errno> {
        let flags = if closes_on_exec { libc::O_CLOEXEC } else { 0 };
        let mut addition = libc::seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: flags as u32,
        };
        // SAFETY: This is the request's type.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
    }

    /// # Safety
    ///
    /// `T` must be the type that the kernel reads or writes for `request`.
    unsafe fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i32, Errno> {
        retry_on_intr(|| {
            // SAFETY: The caller vouches for the type.
            let status = unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) };
            if status < 0 {
                let error = Errno::from_io_error(&io::Error::last_os_error());
                return Err(error.unwrap_or(Errno::IO));
            }
            Ok(status)
        })
    }
}
