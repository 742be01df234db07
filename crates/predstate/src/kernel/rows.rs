//! Products over a batch of table rows.
