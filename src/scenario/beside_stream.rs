//! A light request while the GET stream is open, as it is throughout a host's session.

use std::time::Duration;

use super::variation::Usual;
use crate::caller::Session;
use crate::record::Standing;
use crate::record::probes::{BESIDE_STREAM, WITHOUT_STREAM};

const TIME_TO_NOTICE: Duration = Duration::from_millis(200);

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let patience = light.patience(session);
    session.is_listening().await.then_some(())?;
    let beside = light.copy_as(BESIDE_STREAM).case("while the GET stream was open");
    if session.send(beside.within(patience)).await?.standing()? >= Standing::Refused {
        session.stop_listening();
        tokio::time::sleep(TIME_TO_NOTICE).await;
        session.ask(light.copy_as(WITHOUT_STREAM).within(patience)).await;
    }
    Some(())
}
