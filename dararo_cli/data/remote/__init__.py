"""Downloads from OpenML, UCI and Hugging Face, and the cache that keeps them."""
