//! TLS that costs a short run little.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

pub fn config() -> Result<ClientConfig, Error> {
    static VERIFIER: OnceLock<Arc<LazyVerifier>> = OnceLock::new();
    let verifier = VERIFIER.get_or_init(|| {
        Arc::new(LazyVerifier {
            provider: Arc::new(cryptography()),
            system: OnceLock::new(),
        })
    });
    let mut config = ClientConfig::builder_with_provider(verifier.provider.clone())
        .with_safe_default_protocol_versions()?
        // rustls calls every verifier but its own dangerous, also the system's.
        .dangerous()
        .with_custom_certificate_verifier(verifier.clone())
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

/// aws-lc gathers entropy for about 35 ms before its first random number. Only a variable at build
/// time turns that off, and `cargo install` does not set it. So random numbers come from the
/// system, and the key exchange is graviola's, which asks the system too and is also post-quantum.
fn cryptography() -> CryptoProvider {
    let aws_lc = crypto::aws_lc_rs::default_provider();
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    if processor_runs_graviola() {
        // Its whole provider would add signatures and ciphers to the binary, which are not used.
        return CryptoProvider {
            // Few servers ask for P-384, and graviola's code for it has 300 KB.
            kx_groups: vec![
                rustls_graviola::kx::X25519MLKEM768,
                &rustls_graviola::kx::X25519,
                &rustls_graviola::kx::P256,
                crypto::aws_lc_rs::kx_group::SECP384R1,
            ],
            secure_random: &SystemRandom,
            ..aws_lc
        };
    }
    aws_lc
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[derive(Debug)]
struct SystemRandom;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
impl crypto::SecureRandom for SystemRandom {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), crypto::GetRandomFailed> {
        getrandom::fill(bytes).map_err(|_| crypto::GetRandomFailed)
    }
}

/// Graviola panics without the features that its README lists.
#[cfg(target_arch = "x86_64")]
fn processor_runs_graviola() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("aes")
        && has!("ssse3")
        && has!("avx")
        && has!("avx2")
        && has!("adx")
        && has!("bmi1")
        && has!("bmi2")
        && has!("pclmulqdq")
}

#[cfg(target_arch = "aarch64")]
fn processor_runs_graviola() -> bool {
    use std::arch::is_aarch64_feature_detected as has;
    has!("aes") && has!("sha2") && has!("pmull") && has!("neon")
}

/// The system's verifier, made when the first certificate arrives. Loading the roots takes
/// milliseconds and fails where there are none, so a run without TLS must not do it.
#[derive(Debug)]
struct LazyVerifier {
    provider: Arc<CryptoProvider>,
    system: OnceLock<Result<Verifier, Error>>,
}

impl LazyVerifier {
    fn system(&self) -> Result<&Verifier, Error> {
        let made = self
            .system
            .get_or_init(|| Verifier::new(self.provider.clone()));
        made.as_ref().map_err(Error::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.system()?
            .verify_server_cert(certificate, intermediates, name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system()?
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system()?
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}
