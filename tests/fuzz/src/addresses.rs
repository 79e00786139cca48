//! Fuzzes resource addresses: a printed address must parse back to the same address.

use crate::terraform::address::{Address, Key};

pub fn addresses(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    // Any text can be a key of `for_each`.
    let key = || Some(Key::Name(text.into()));
    round_trip(&Address::default().child("module", "a", key()).child("aws_vpc", "b", key()));
    if let Ok(address) = text.parse::<Address>() {
        round_trip(&address);
        assert!(address.matches(&address));
        assert!(address.is_child_of(&address.module()));
        std::hint::black_box((address.block(), address.names(), address.parts()));
    }
}

fn round_trip(address: &Address) {
    assert_eq!(address.to_string().parse().as_ref(), Ok(address), "{address}");
}
