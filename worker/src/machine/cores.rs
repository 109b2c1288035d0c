//! Lends the worker's cores to tasks, in the order in which they ask.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

#[derive(Clone)]
pub(crate) struct CorePool {
    all: u32,
    free: Arc<Semaphore>,
}

/// Gives its cores back when dropped.
pub(crate) struct CoreLease {
    pool: CorePool,
    held: Option<OwnedSemaphorePermit>,
}

impl CorePool {
    pub(crate) fn new(all: u32) -> Self {
        Self { all, free: Arc::new(Semaphore::new(all as usize)) }
    }

    /// Waits for `count` cores, or for all if there are fewer.
    pub(crate) async fn lease(&self, count: u32) -> CoreLease {
        let mut lease = CoreLease { pool: self.clone(), held: None };
        lease.grow_to(count).await;
        lease
    }
}

impl CoreLease {
    pub(crate) async fn grow_to(&mut self, count: u32) {
        let count = count.min(self.pool.all);
        if count > self.count() {
            // Two tasks that kept their cores while they grew could wait for each other forever.
            self.give_back();
            let held = self.pool.free.clone().acquire_many_owned(count).await;
            self.held = Some(held.expect("the semaphore is never closed"));
        }
    }

    pub(crate) fn give_back(&mut self) {
        self.held = None;
    }

    fn count(&self) -> u32 {
        self.held.as_ref().map_or(0, |held| held.num_permits() as u32)
    }
}

#[cfg(test)]
mod tests {
    use std::pin::{Pin, pin};
    use std::task::{Context, Waker};

    use super::*;

    fn is_served(wait: Pin<&mut impl Future>) -> bool {
        wait.poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }

    #[tokio::test]
    async fn two_tasks_that_grow_at_once_take_turns() {
        let pool = CorePool::new(2);
        let (mut first, mut second) = (pool.lease(1).await, pool.lease(1).await);
        let mut second_grows = pin!(second.grow_to(2));
        {
            let mut first_grows = pin!(first.grow_to(2));
            assert!(!is_served(first_grows.as_mut()) && !is_served(second_grows.as_mut()));
            assert!(is_served(first_grows) && !is_served(second_grows.as_mut()));
        }
        drop(first);
        assert!(is_served(second_grows));
    }

    #[tokio::test]
    async fn a_small_task_does_not_pass_a_large_one_and_a_wait_that_is_given_up_takes_nothing() {
        let pool = CorePool::new(4);
        let _running = pool.lease(2).await;
        let (mut large, mut small) = (Box::pin(pool.lease(3)), pin!(pool.lease(2)));
        assert!(!is_served(large.as_mut()) && !is_served(small.as_mut()));
        drop(large);
        assert!(is_served(small));
    }

    #[tokio::test]
    async fn a_lease_never_shrinks_by_asking_and_grows_no_further_than_the_worker() {
        let pool = CorePool::new(3);
        let mut lease = pool.lease(1).await;
        lease.grow_to(100).await;
        let mut next = pin!(pool.lease(1));
        assert!(!is_served(next.as_mut()));
        assert!(is_served(pin!(lease.grow_to(2))) && is_served(pin!(lease.grow_to(100))));
        assert!(lease.count() == 3 && !is_served(next.as_mut()));
        lease.give_back();
        assert!(is_served(next));
    }
}
