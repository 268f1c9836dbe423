"""The defaults of `label`, apart so that the command's help imports nothing heavy."""

SAMPLE = 300
CONCURRENCY = 4
JUDGE_CONTEXT = 4096  # Ollama's own on most machines. It cuts a longer request silently, so no more can be assumed
