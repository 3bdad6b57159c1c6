//! `Lifecycle`: how Android's events affect a game, and what the game requests of Android.

use baize::app::{Lifecycle, LifecycleActions, LifecycleEvent, PlatformRequest};
use baize::protocol::Passcode;
use baize::session::HostSession;
use baize::ui::{AppState, ConnectionState};

fn create_hosting_state() -> ConnectionState {
    let game = baize::pack::Pack::open_bundled("empty").unwrap().game;
    let mut session = HostSession::new(baize::host::Host::new(game, Default::default(), [1; 32]), None);
    session.start_hosting([1; 32], Passcode::new(1), 0, None);
    ConnectionState::Hosting(session.build_lobby().unwrap())
}

#[test]
fn microphone_permission_is_requested_on_first_use_and_a_pause_autosaves_and_mutes() {
    let (mut lifecycle, events, requests) = Lifecycle::with_channels();
    let mut app_state = AppState::default();
    let send_and_poll = |lifecycle: &mut Lifecycle, app_state: &mut AppState, event| {
        events.send(event).unwrap();
        lifecycle.poll_events(app_state)
    };
    assert_eq!(
        (send_and_poll(&mut lifecycle, &mut app_state, LifecycleEvent::Resumed), requests.try_iter().count()),
        (LifecycleActions::default(), 0)
    );
    for granted in [false, true] {
        app_state.network.is_microphone_enabled = true;
        for _ in 0..3 {
            lifecycle.poll_events(&mut app_state);
        }
        assert_eq!(
            (lifecycle.should_open_microphone(&app_state), Vec::from_iter(requests.try_iter())),
            (false, vec![PlatformRequest::MicrophonePermission])
        );
        assert_eq!(
            send_and_poll(&mut lifecycle, &mut app_state, LifecycleEvent::MicrophonePermission(granted))
                .notification
                .is_none(),
            granted
        );
        assert_eq!(
            [app_state.network.is_microphone_enabled, lifecycle.should_open_microphone(&app_state)],
            [granted; 2]
        );
    }
    assert!(
        send_and_poll(&mut lifecycle, &mut app_state, LifecycleEvent::Paused).autosave
            && !lifecycle.should_open_microphone(&app_state)
    );
    assert_eq!(
        send_and_poll(&mut lifecycle, &mut app_state, LifecycleEvent::Resumed),
        LifecycleActions { network_changed: true, ..LifecycleActions::default() }
    );
    assert!(lifecycle.should_open_microphone(&app_state));
    assert_eq!(
        send_and_poll(&mut lifecycle, &mut app_state, LifecycleEvent::LowMemory),
        LifecycleActions { autosave: true, free_memory: true, ..LifecycleActions::default() }
    );
}

#[test]
fn a_host_holds_the_multicast_lock_and_is_warned_once_of_a_low_battery() {
    let (mut lifecycle, events, requests) = Lifecycle::with_channels();
    let mut app_state = AppState::default();
    let mut poll_battery_warning = |app_state: &mut AppState, percent, charging| {
        events.send(LifecycleEvent::Battery { percent, charging }).unwrap();
        lifecycle.poll_events(app_state);
        app_state.notifications.low_battery_percent.take()
    };
    assert_eq!(poll_battery_warning(&mut app_state, 5, false), None);
    app_state.network.set_connection(create_hosting_state());
    let levels = [(16, false), (15, false), (14, false), (13, true), (12, false)];
    assert_eq!(
        levels.map(|(percent, charging)| poll_battery_warning(&mut app_state, percent, charging)),
        [None, Some(15), None, None, Some(12)]
    );
    app_state.network.set_connection(ConnectionState::Offline);
    assert_eq!(poll_battery_warning(&mut app_state, 11, false), None);
    assert_eq!(
        Vec::from_iter(requests.try_iter()),
        [PlatformRequest::MulticastLock(true), PlatformRequest::MulticastLock(false)]
    );
}
