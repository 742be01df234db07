//! A predstate model as one HTML page.
