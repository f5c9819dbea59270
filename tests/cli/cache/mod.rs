//! Publishing to a binary cache: `push`, `serve` and `prune`.

mod concurrency;
mod destinations;
mod mock_bucket;
mod push;
mod secret_keys;
mod serve;
