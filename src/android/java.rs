//! [`JavaBridge`] makes the JNI calls for what the NDK lacks: the microphone permission, the battery's state and the
//! multicast lock. A call that fails is logged.

use android_activity::AndroidApp;
use jni::errors::Result;
use jni::objects::{JObject, JObjectArray, JString, JValue};
use jni::refs::Global;
use jni::{Env, JavaVM, jni_sig, jni_str};

const RECORD_AUDIO: &str = "android.permission.RECORD_AUDIO";
const PERMISSION_GRANTED: i32 = 0;
const BATTERY_PROPERTY_CAPACITY: i32 = 4;

pub(super) struct BatteryState {
    pub percent: i32,
    pub charging: bool,
}

pub(super) struct JavaBridge<'a> {
    app: &'a AndroidApp,
    multicast_lock: Option<Global<JObject<'static>>>,
}

fn get_system_service<'a>(env: &mut Env<'a>, context: &JObject, name: &str) -> Result<JObject<'a>> {
    let name = env.new_string(name)?;
    let signature = jni_sig!("(Ljava/lang/String;)Ljava/lang/Object;");
    env.call_method(context, jni_str!("getSystemService"), signature, &[JValue::Object(&name)])?.l()
}

impl<'a> JavaBridge<'a> {
    pub(super) fn new(app: &'a AndroidApp) -> Self {
        Self { app, multicast_lock: None }
    }

    /// Attaches this thread to the virtual machine, and gives `call` the activity.
    pub(super) fn with_activity<T>(&self, call: impl FnOnce(&mut Env, &JObject) -> Result<T>) -> Option<T> {
        // SAFETY: the pointer is this process's virtual machine.
        let virtual_machine = unsafe { JavaVM::from_raw(self.app.vm_as_ptr().cast()) };
        let result = virtual_machine.attach_current_thread(|env| {
            let raw = self.app.activity_as_ptr().cast();
            // SAFETY: it is a global reference, which `app` keeps and which this only borrows.
            let activity = unsafe { env.as_cast_raw::<Global<JObject>>(&raw)? };
            call(env, &activity)
        });
        result.inspect_err(|error| tracing::warn!("Android refused a call: {error}")).ok()
    }

    pub(super) fn has_microphone_permission(&self) -> bool {
        let state = self.with_activity(|env, activity| {
            let name = env.new_string(RECORD_AUDIO)?;
            let signature = jni_sig!("(Ljava/lang/String;)I");
            env.call_method(activity, jni_str!("checkSelfPermission"), signature, &[JValue::Object(&name)])?.i()
        });
        state == Some(PERMISSION_GRANTED)
    }

    /// Shows the permission dialog. Returns false if the call failed.
    pub(super) fn request_microphone_permission(&self) -> bool {
        let result = self.with_activity(|env, activity| {
            let name = env.new_string(RECORD_AUDIO)?;
            let names = JObjectArray::<JString>::new(env, 1, &name)?;
            let signature = jni_sig!("([Ljava/lang/String;I)V");
            env.call_method(activity, jni_str!("requestPermissions"), signature, &[JValue::Object(&names), 0.into()])?
                .v()
        });
        result.is_some()
    }

    /// Returns `None` if the level is unknown.
    pub(super) fn query_battery(&self) -> Option<BatteryState> {
        let state = self.with_activity(|env, activity| {
            let manager = get_system_service(env, activity, "batterymanager")?;
            let property = [BATTERY_PROPERTY_CAPACITY.into()];
            let percent = env.call_method(&manager, jni_str!("getIntProperty"), jni_sig!("(I)I"), &property)?.i()?;
            let charging = env.call_method(&manager, jni_str!("isCharging"), jni_sig!("()Z"), &[])?.z()?;
            Ok(BatteryState { percent, charging })
        });
        state.filter(|state| state.percent > 0)
    }

    /// Acquires or releases the lock without which Wi-Fi drops multicast packets.
    pub(super) fn set_multicast_lock(&mut self, is_held: bool) {
        if let Some(lock) = self.multicast_lock.take() {
            self.with_activity(|env, _| env.call_method(&lock, jni_str!("release"), jni_sig!("()V"), &[])?.v());
        }
        if is_held {
            self.multicast_lock = self.with_activity(|env, activity| {
                let wifi = get_system_service(env, activity, "wifi")?;
                let tag = env.new_string("baize")?;
                let signature = jni_sig!("(Ljava/lang/String;)Landroid/net/wifi/WifiManager$MulticastLock;");
                let lock =
                    env.call_method(&wifi, jni_str!("createMulticastLock"), signature, &[JValue::Object(&tag)])?.l()?;
                env.call_method(&lock, jni_str!("acquire"), jni_sig!("()V"), &[])?;
                env.new_global_ref(lock)
            });
        }
    }
}
