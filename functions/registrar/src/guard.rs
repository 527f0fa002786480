//! Makes sure that work ends in something that can be told to CloudFormation.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::anyhow;
use futures_util::FutureExt;

/// Turns a panic and a delay into errors.
pub async fn guarded(
    limit: Duration,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    match tokio::time::timeout(limit, AssertUnwindSafe(work).catch_unwind()).await {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err(anyhow!("the registrar panicked")),
        Err(_) => Err(anyhow!("no result after {} s", limit.as_secs())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_becomes_a_reason() {
        let outcome = guarded(Duration::from_secs(60), async { panic!("a secret") }).await;
        assert_eq!(outcome.unwrap_err().to_string(), "the registrar panicked");
    }
}
