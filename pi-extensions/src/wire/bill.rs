//! What a router says that a request cost.

use pi::provider::Reply;
use serde::Deserialize;

use super::field::Field;

/// Gives the reply the billed cost, if `usage` has one.
pub fn apply(usage: Field, reply: &mut Reply) {
    if let Some(dollars) = usage.optional().and_then(Bill::total) {
        reply.set_billed_cost(dollars);
    }
}

/// What OpenRouter adds to the token counts, in US dollars.
#[derive(Deserialize)]
struct Bill {
    cost: f64,
    /// Whether the user's own key paid the provider, so that `cost` is only the router's fee.
    is_byok: Option<bool>,
    cost_details: Option<ProviderBill>,
}

#[derive(Deserialize)]
struct ProviderBill {
    upstream_inference_cost: Option<f64>,
    upstream_inference_prompt_cost: Option<f64>,
    upstream_inference_completions_cost: Option<f64>,
}

impl Bill {
    /// Without `is_byok` the server is not OpenRouter, and its `cost` may be in any unit.
    fn total(self) -> Option<f64> {
        if !self.is_byok? {
            return Some(self.cost);
        }
        let provider = self.cost_details?;
        if let Some(whole) = provider.upstream_inference_cost {
            return Some(self.cost + whole);
        }
        let prompt = provider.upstream_inference_prompt_cost?;
        Some(self.cost + prompt + provider.upstream_inference_completions_cost?)
    }
}
