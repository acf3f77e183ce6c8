version: "2"
linters:
  exclusions:
    rules:
      # Deprecated features are still on the wire, so the targets use them.
      - linters: [staticcheck]
        path: /app/
        text: SA1019
