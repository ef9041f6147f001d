//! The wire APIs of Azure, Vertex AI and Bedrock, composed from the pieces of [`crate::wire`].

#[cfg(feature = "azure")]
pub mod azure;
#[cfg(feature = "bedrock")]
pub mod bedrock;
#[cfg(any(feature = "bedrock", feature = "vertex"))]
mod cli;
mod variables;
#[cfg(feature = "vertex")]
pub mod vertex;
