//! Messages between extensions, told apart by their Rust type.

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;

use super::Context;
use crate::engine::Extension;
use crate::plain::catch_panic;

type Hear = dyn Fn(&dyn Any, &Context) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct BusListener {
    extension: &'static Extension,
    hear: Arc<Hear>,
}

/// Names a listener on the bus, for [`Context::unsubscribe`]. Dropping it changes nothing.
pub struct Subscription(std::sync::Weak<Hear>);

impl Context {
    /// Calls `hear` with each message of type `T` that is published, until the session ends.
    pub fn subscribe<T: Any>(
        &self,
        hear: impl Fn(&T, &Context) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Subscription> {
        let hear: Arc<Hear> = Arc::new(move |message, context| match message.downcast_ref() {
            Some(message) => hear(message, context),
            None => Ok(()),
        });
        let subscription = Subscription(Arc::downgrade(&hear));
        self.live()?.services.bus.lock().push(BusListener {
            extension: self.extension,
            hear,
        });
        Ok(subscription)
    }

    /// Removes a listener.
    pub fn unsubscribe(&self, subscription: &Subscription) -> Result<()> {
        let mut listeners = self.live()?.services.bus.lock();
        listeners.retain(|listener| !Arc::downgrade(&listener.hear).ptr_eq(&subscription.0));
        Ok(())
    }

    /// Gives `message` to each listener for its type, in the order that they subscribed, before it
    /// returns. A listener's failure is reported and does not reach the sender.
    pub fn publish<T: Any>(&self, message: &T) -> Result<()> {
        let listeners = self.live()?.services.bus.lock().clone();
        for BusListener { extension, hear } in listeners {
            let context = self.conversation.context(extension);
            if let Err(error) = catch_panic(|| hear(message, &context)).flatten() {
                self.conversation
                    .report(extension, std::any::type_name::<T>(), &error);
            }
        }
        Ok(())
    }
}
