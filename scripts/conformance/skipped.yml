# The scenarios of the MCP conformance suite that we do not pass, and why.
server:
  # A tool's result is text and images, as a model takes it.
  - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-mixed-content
  # We serve tools and prompts, and no resources.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-list
  - resources-subscribe
  - resources-unsubscribe
  # The revision 2026-07-28 deprecates logging and sampling. Notices go to standard error, and `ctx.ask` has its own model.
  - logging-set-level
  - tools-call-with-logging
  - tools-call-sampling
  # A dialog asks one thing, and these want forms with many fields.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # A template is text with one argument, which has no name of its own and no completions.
  - completion-complete
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  # It warns that we never close a stream in the middle of a call, which a server may do and need not.
  - server-sse-polling
client:
  # It needs a document about the client on a web site of ours, and we have none. We register dynamically.
  - auth/basic-cimd
  # These extensions of the protocol are for machines and for companies' identity providers, not for a user's login.
  - auth/client-credentials-jwt
  - auth/client-credentials-basic
  - auth/cross-app-access-complete-flow
