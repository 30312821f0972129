package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

const isoMillis = "2006-01-02T15:04:05.000Z"

// logger writes the default format of one well-known program or library. Any other name gives logfmt.
type logger struct {
	out    io.Writer
	format string
}

// outcome is a request that has been answered.
type outcome struct {
	request *http.Request
	status  int
	took    time.Duration
	err     error
}

func (l logger) printf(format string, args ...any) { _, _ = fmt.Fprintf(l.out, format+"\n", args...) }

func (l logger) info(message string) {
	switch now := time.Now().UTC(); l.format {
	case "nginx":
		l.printf("%s [notice] 1#1: %s", now.Format("2006/01/02 15:04:05"), message)
	case "pino":
		l.printf(`{"level":30,"time":%d,"pid":1,"msg":%s}`, now.UnixMilli(), jsonString(message))
	case "spring":
		l.printf("%s  INFO 1 --- [nio-8080-exec-1] c.example.shop.Application               : %s", now.Format(isoMillis), message)
	case "uvicorn":
		l.printf("INFO:     %s", message)
	case "redis":
		l.printf("1:M %s * %s", now.Format("02 Jan 2006 15:04:05.000"), message)
	default:
		l.printf("time=%s level=INFO msg=%q", now.Format(isoMillis), message)
	}
}

func (l logger) error(message string, err error) {
	switch now := time.Now().UTC(); l.format {
	case "nginx":
		l.printf("%s [error] 7#7: %v %s", now.Format("2006/01/02 15:04:05"), err, message)
	case "pino":
		l.printf(`{"level":50,"time":%d,"pid":1,"err":{"type":"Error","message":%s},"msg":%s}`, now.UnixMilli(), jsonString(err.Error()), jsonString(message))
	case "spring":
		l.printf("%s ERROR 1 --- [nio-8080-exec-1] c.example.shop.Application               : %s\n\njava.io.IOException: %v\n"+
			"\tat com.example.shop.Client.execute(Client.java:88) ~[app.jar:2.4.1]\n\tat java.base/java.lang.Thread.run(Thread.java:1583) ~[na:na]\n",
			now.Format(isoMillis), message, err)
	case "uvicorn":
		l.printf("ERROR:    %s\nTraceback (most recent call last):\n  File \"/app/main.py\", line 41, in handle\n    await work(request)\nRuntimeError: %v", message, err)
	case "redis":
		l.printf("1:M %s # %s: %v", now.Format("02 Jan 2006 15:04:05.000"), message, err)
	default:
		l.printf("time=%s level=ERROR msg=%q err=%q", now.Format(isoMillis), message, err)
	}
}

func (l logger) request(o outcome) {
	r, id := o.request, o.request.Header.Get(requestIDHeader)
	switch now := time.Now().UTC(); l.format {
	case "nginx":
		host, _, _ := net.SplitHostPort(r.RemoteAddr)
		// A proxy passes on its upstream's status in silence, and explains only a call that got no response.
		if _, answered := errors.AsType[statusError](o.err); o.err != nil && !answered {
			l.error(fmt.Sprintf(`while connecting to upstream, client: %s, request: "GET %s HTTP/1.1"`, host, r.RequestURI), o.err)
		}
		l.printf(`%s - - [%s] "GET %s HTTP/1.1" %d 157 "-" %q %.3f %s`, host, now.Format("02/Jan/2006:15:04:05 -0700"), r.RequestURI, o.status, r.UserAgent(), o.took.Seconds(), id)
	case "pino":
		level, end := 30, `"msg":"request completed"`
		if o.err != nil {
			level, end = 50, `"err":{"type":"Error","message":`+jsonString(o.err.Error())+`},"msg":"request errored"`
		}
		l.printf(`{"level":%d,"time":%d,"pid":1,"req":{"id":%q,"method":"GET","url":%s},"res":{"statusCode":%d},"responseTime":%d,%s}`,
			level, now.UnixMilli(), id, jsonString(r.RequestURI), o.status, o.took.Milliseconds(), end)
	case "spring":
		if o.err != nil {
			l.error("Servlet.service() for servlet [dispatcherServlet] threw exception", o.err)
		}
		l.info(fmt.Sprintf("GET %s completed with status %d in %d ms", r.RequestURI, o.status, o.took.Milliseconds()))
	case "uvicorn":
		l.info(fmt.Sprintf(`%s - "GET %s HTTP/1.1" %d %s`, r.RemoteAddr, r.RequestURI, o.status, http.StatusText(o.status)))
		if o.err != nil {
			l.error("Exception in ASGI application", o.err)
		}
	default:
		level, end := "INFO", ""
		if o.err != nil {
			level, end = "ERROR", fmt.Sprintf(" err=%q", o.err)
		}
		l.printf("time=%s level=%s msg=request method=GET path=%s status=%d duration=%s request_id=%s%s", now.Format(isoMillis), level, r.URL.Path, o.status, o.took, id, end)
	}
}

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSpace(out.String())
}
