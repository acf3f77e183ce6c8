version: "2"
run:
  build-tags: [e2e]
linters:
  exclusions:
    rules:
      # Deprecated features are still on the wire, so the targets use them.
      - linters: [staticcheck]
        path: /app/
        text: SA1019
