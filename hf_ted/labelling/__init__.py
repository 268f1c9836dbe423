"""Having a language model label a few hundred chats. The only part of the package that sends text anywhere."""
