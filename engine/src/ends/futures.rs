//! The sender as a `Sink` and the receiver as a `Stream`. Workers wake the task, so any runtime will do.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use futures_sink::Sink;

use super::receiver::Receiver;
use super::sender::{SendError, Sender};
use super::side::SideOutput;
use super::transpose;
use crate::error::Error;
use crate::link::input::InputProducer;
use crate::model::batch::Event;
use crate::model::step::Mark;

// None pins its items.
impl<T> Unpin for Sender<T> {}
impl<T> Unpin for Receiver<T> {}
impl<T> Unpin for SideOutput<T> {}

/// Closing the sink [finishes](Sender::finish) the stream. Flushing has nothing to do.
impl<T> Sink<T> for Sender<T> {
    type Error = SendError;

    fn poll_ready(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), SendError>> {
        let sender = self.get_mut();
        let room = sender.poll_room(InputProducer::has_room, cx);
        room.map(|()| if sender.is_closed() { Err(SendError::Closed(())) } else { Ok(()) })
    }

    fn start_send(self: Pin<&mut Self>, item: T) -> Result<(), SendError> {
        self.get_mut().try_send(item).map_err(|error| match error {
            SendError::Full(_) => SendError::Full(()),
            SendError::Closed(_) => SendError::Closed(()),
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), SendError>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), SendError>> {
        self.get_mut().end(Event::Mark(Mark::End));
        Poll::Ready(Ok(()))
    }
}

/// An error is the last item of the stream.
impl<T> Stream for Receiver<T> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let receiver = self.get_mut();
        if receiver.ending.is_some() {
            return Poll::Ready(None);
        }
        transpose(receiver.poll_recv(cx)).map(Result::transpose)
    }
}

/// An error is the last item of the stream.
impl<T> Stream for SideOutput<T> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.has_failed() {
            return Poll::Ready(None);
        }
        transpose(self.get_mut().poll_recv(cx)).map(Result::transpose)
    }
}
