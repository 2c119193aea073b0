//! A light request while the GET stream is open, as it is throughout a host's session.

use std::time::Duration;

use super::variation::Usual;
use super::{Run, STREAMABLE, Scenario, Session};
use crate::protocol::LEGACY;
use crate::record::probes::{BESIDE_STREAM, WITHOUT_STREAM};
use crate::record::{ProbeSet, Standing};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::BesideStream,
    revisions: LEGACY,
    transports: STREAMABLE,
    run: Run::InEachEra(|session| Box::pin(async { _ = run(session).await })),
    ..Scenario::HARMLESS
};

const TIME_TO_NOTICE: Duration = Duration::from_millis(200);

async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let patience = light.patience(session);
    session.connection().await.filter(|it| it.is_listening())?;
    let beside = light.copy_as(BESIDE_STREAM).case("while the GET stream was open");
    if session.send(beside.within(patience)).await?.standing()? >= Standing::Refused {
        session.connection().await?.stop_listening();
        tokio::time::sleep(TIME_TO_NOTICE).await;
        session.ask(light.copy_as(WITHOUT_STREAM).within(patience)).await;
    }
    Some(())
}
