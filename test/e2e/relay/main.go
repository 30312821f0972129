// Command relay joins its standard input and output to a TCP address. The
// end-to-end tests run it in a pod, to reach a ClusterIP from wherever they run.
package main

import (
	"context"
	"io"
	"log"
	"net"
	"os"
	"time"
)

func main() {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(context.Background(), "tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.Close()
	}()
	_, _ = io.Copy(os.Stdout, conn)
}
