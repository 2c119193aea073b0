//! Real HTTP clients against the stand-in.
