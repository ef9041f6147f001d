//! The systems for which there is no sandbox.

use pi::environment::Command;
use pi::prelude::*;

use crate::sandbox::policy::Policy;

pub const WHY_NONE: &str = "it is written only for Linux and macOS";

#[derive(Clone, Copy)]
pub enum Kernel {}

impl Kernel {
    pub fn is_likely() -> bool {
        false
    }

    pub(super) fn probe() -> Option<Self> {
        None
    }

    pub fn name(self) -> &'static str {
        match self {}
    }

    pub fn gaps(self) -> Vec<&'static str> {
        match self {}
    }

    pub fn protects_inner_paths(self) -> bool {
        match self {}
    }

    pub fn allows_changes_around_private_paths(self) -> bool {
        match self {}
    }

    pub fn hides_sockets(self) -> bool {
        match self {}
    }

    pub fn stops_every_write(self) -> bool {
        match self {}
    }

    pub fn confine(self, _: &Policy, _: &mut Command) -> Result<()> {
        match self {}
    }
}
