//! The sandbox's name server. Every name leads to the sandbox's own loopback, and no question leaves it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use hickory_proto::op::Message;
use hickory_proto::rr::{RData, Record, RecordType};
use tokio::net::UdpSocket;

use super::journal::Journal;

const SECONDS_TO_LIVE: u32 = 3_600;

pub(super) async fn serve(socket: UdpSocket, journal: Arc<Journal>) {
    let mut packet = [0; 4096];
    while let Ok((length, client)) = socket.recv_from(&mut packet).await {
        if let Some(answer) = answer(&packet[..length], &journal) {
            let _ = socket.send_to(&answer, client).await;
        }
    }
}

/// A question of any other type than A gets no record, which tells the client to use IPv4.
fn answer(packet: &[u8], journal: &Journal) -> Option<Vec<u8>> {
    let asked = Message::from_vec(packet).ok()?;
    let question = asked.queries.first()?;
    let mut answer = Message::response(asked.metadata.id, asked.metadata.op_code);
    answer.metadata.recursion_desired = asked.metadata.recursion_desired;
    answer.metadata.recursion_available = true;
    answer.add_query(question.clone());
    if question.query_type == RecordType::A {
        journal.note_look_up(question.name.to_lowercase().to_ascii().trim_end_matches('.'));
        let address = RData::A(Ipv4Addr::LOCALHOST.into());
        answer.add_answer(Record::from_rdata(question.name.clone(), SECONDS_TO_LIVE, address));
    }
    answer.to_vec().ok()
}
