package main

import (
	"flag"
	"log"
	"net/http"
)

func main() {
	flag.Parse()
	if *transportName != "stdio" {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+flag.Arg(0), newHandler()))
	}
	if err := serveStdio(); err != nil {
		log.Fatal(err)
	}
}
