//! The bundled servers, packed as users get them.
