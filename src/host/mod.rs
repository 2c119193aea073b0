//! Running a real host against a scripted model.
