#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| driftwire_fuzz::state(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max: usize, seed: u32| {
    driftwire_fuzz::mutate(data, size, max, seed)
});
