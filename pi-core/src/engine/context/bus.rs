//! Messages between extensions, told apart by their Rust type or by the name of a topic.

use std::any::Any;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Context;
use crate::engine::Extension;
use crate::plain::{catch_panic, json};

type Hear = dyn Fn(&dyn Any, &Context) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct BusListener {
    extension: &'static Extension,
    hear: Arc<Hear>,
}

/// Names a listener on the bus, for [`Context::unsubscribe`]. Dropping it changes nothing.
pub struct Subscription(std::sync::Weak<Hear>);

struct TopicMessage {
    topic: String,
    data: Value,
}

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

    /// Like [`subscribe`](Self::subscribe), for extensions that share no Rust type. Each message on
    /// `topic` is read from its JSON as a `T`, and one that does not fit is reported.
    ///
    /// ```
    /// # use pi::prelude::*;
    /// # fn example(ctx: Context) -> Result<()> {
    /// ctx.subscribe_to("build:done", |build: Value, ctx| {
    ///     ctx.ui().notify(format!("Built {}", build["target"]));
    ///     Ok(())
    /// })?;
    /// ctx.publish_to("build:done", json!({ "target": "web" }))
    /// # }
    /// ```
    pub fn subscribe_to<T: DeserializeOwned>(
        &self,
        topic: impl Into<String>,
        hear: impl Fn(T, &Context) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Subscription> {
        let topic = topic.into();
        self.subscribe(move |message: &TopicMessage, context| {
            if message.topic != topic {
                return Ok(());
            }
            let data = json::typed(&message.data, "")
                .context("the message does not fit the listener's type")?;
            hear(data, context)
        })
    }

    /// Like [`publish`](Self::publish), for the listeners of [`subscribe_to`](Self::subscribe_to).
    pub fn publish_to(&self, topic: &str, message: impl Serialize) -> Result<()> {
        let message = TopicMessage {
            topic: topic.into(),
            data: serde_json::to_value(message)?,
        };
        self.deliver(&message, topic)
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
        self.deliver(message, std::any::type_name::<T>())
    }

    /// `name` stands for the message in a report.
    fn deliver(&self, message: &dyn Any, name: &str) -> Result<()> {
        let listeners = self.live()?.services.bus.lock().clone();
        for BusListener { extension, hear } in listeners {
            let context = self.conversation.context(extension);
            if let Err(error) = catch_panic(|| hear(message, &context)).flatten() {
                self.conversation.report(extension, name, &error);
            }
        }
        Ok(())
    }
}
