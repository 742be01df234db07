#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) = predstate_formats::models::pomdpx::read(bytes) {
        model.validate().expect("a parsed model is valid");
        predstate_fuzz::use_model(model);
    }
});
