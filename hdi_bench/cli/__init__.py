"""Arguments in, one library call, output. The only place that prints."""
