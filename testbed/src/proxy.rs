//! A network link that can be cut. As in a real partition, nothing is refused or closed: it only goes silent.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::own_host;

pub struct Proxy {
    pub address: String,
    switches: Arc<Switches>,
}

#[derive(Default)]
struct Switches {
    is_cut_outward: AtomicBool,
    is_cut_back: AtomicBool,
    is_gone: AtomicBool,
}

impl Proxy {
    pub fn to(target: &str) -> Self {
        let listener = TcpListener::bind((own_host(), 0)).unwrap();
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), switches: Arc::default() };
        let (target, switches) = (target.to_owned(), proxy.switches.clone());
        thread::spawn(move || {
            for near in listener.incoming().flatten().take_while(|_| !switches.is_gone.load(Ordering::Relaxed)) {
                let Ok(far) = TcpStream::connect(&target) else { continue };
                carry(near.try_clone().unwrap(), far.try_clone().unwrap(), switches.clone(), |it| &it.is_cut_outward);
                carry(far, near, switches.clone(), |it| &it.is_cut_back);
            }
        });
        proxy
    }

    /// What was sent meanwhile arrives when the link is mended, as TCP would send it again.
    pub fn set_cut(&self, is_cut: bool) {
        self.switches.is_cut_outward.store(is_cut, Ordering::Relaxed);
        self.set_replies_cut(is_cut);
    }

    pub fn set_replies_cut(&self, is_cut: bool) {
        self.switches.is_cut_back.store(is_cut, Ordering::Relaxed);
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, switches: Arc<Switches>, is_cut: fn(&Switches) -> &AtomicBool) {
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            while is_cut(&switches).load(Ordering::Relaxed) {
                thread::sleep(Duration::from_millis(10));
            }
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                return drop(to.shutdown(Shutdown::Both));
            }
        }
    });
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.set_cut(false);
        self.switches.is_gone.store(true, Ordering::Relaxed);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(&self.address);
    }
}
