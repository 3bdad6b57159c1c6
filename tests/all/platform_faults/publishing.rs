//! When a host's record is published at the look-up service.

use super::harness::{LookupService, enter_subprocess, wait_for};
use baize::net::{AddressRecord, NetworkEndpoint, NetworkEvent, PublishError, PublishSchedule, RouteConfig};
use baize::protocol::Passcode;
use iroh::{EndpointAddr, SecretKey};
use std::time::Duration;

fn create_record(relay_url: &str, port: u16) -> AddressRecord {
    let address = EndpointAddr::new(SecretKey::from_bytes(&[1; 32]).public());
    let address = address.with_relay_url(relay_url.parse().unwrap()).with_ip_addr(([192, 0, 2, 1], port).into());
    AddressRecord::from_address(&address).unwrap()
}

#[test]
fn a_record_is_published_when_it_changes_and_otherwise_every_five_minutes() {
    let mut schedule = PublishSchedule::default();
    let record = create_record("https://a.example.org", 1);
    assert_eq!(schedule.compute_delay(&record, Duration::ZERO), Duration::ZERO);
    schedule.handle_result(record, Ok(()), Duration::ZERO);
    let now = Duration::from_secs(20);
    assert_eq!(schedule.compute_delay(&create_record("https://a.example.org", 2), now), Duration::from_secs(280));
    assert_eq!(schedule.compute_delay(&create_record("https://b.example.org", 1), now), Duration::ZERO);
}

#[test]
fn rate_limits_back_off_and_no_failure_undoes_a_success() {
    let mut schedule = PublishSchedule::default();
    let record = create_record("https://a.example.org", 1);
    let mut now = Duration::ZERO;
    let mut delays = Vec::new();
    let mut findable_states = Vec::new();
    for _ in 0..6 {
        schedule.handle_result(record.clone(), Err(PublishError::RateLimited), now);
        let delay = schedule.compute_delay(&create_record("https://b.example.org", 1), now);
        delays.push(delay.as_secs());
        findable_states.push(schedule.is_discoverable());
        now += delay;
    }
    assert_eq!(delays, [4, 8, 16, 32, 64, 64]);
    assert_eq!(findable_states[..3], [None, None, Some(false)]);

    schedule.handle_result(record.clone(), Ok(()), now);
    for (error, expected_seconds) in [(PublishError::RateLimited, 4), (PublishError::Failed("timeout".into()), 10)] {
        schedule.handle_result(record.clone(), Err(error), now);
        assert_eq!(schedule.is_discoverable(), Some(true));
        assert_eq!(schedule.compute_delay(&record, now), Duration::from_secs(expected_seconds));
    }
}

#[test]
fn a_host_that_is_rate_limited_once_publishes_again_without_a_warning() {
    if !enter_subprocess(|_, _| {}) {
        return;
    }
    let lookup = LookupService::start("PUT", 429);
    let routes = RouteConfig {
        bind: Some(([127, 0, 0, 1], 0).into()),
        lookup: lookup.url.parse().ok(),
        ..RouteConfig::default()
    };
    let mut node = NetworkEndpoint::open(&[1; 32], &routes, 0, None).unwrap();
    node.listen(Passcode::new(1), "Table");
    assert!(matches!(wait_for(|| node.poll_event()), NetworkEvent::Listening(_)));
    assert!(matches!(wait_for(|| node.poll_event()), NetworkEvent::Discoverable(true)));
    assert_eq!(*lookup.methods.lock().unwrap(), ["PUT", "PUT"]);
}
