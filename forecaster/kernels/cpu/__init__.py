"""The operators for one CPU core, written in torch operators with hand-written gradients."""
