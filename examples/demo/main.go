// Command demo sends sample messages through the email and SMS topology, to
// stand-ins for the two destinations, and shows where each went.
//
//	go run ./examples/demo bin/gale examples/demo/demo.yaml
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"text/tabwriter"

	"github.com/galestream/gale/internal/standin"
)

func main() {
	if err := demo(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: demo GALE TOPOLOGY")
	}
	var mail standin.MailServer
	var gateway standin.Gateway
	mailURL, stopMail, err := mail.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	defer stopMail()
	gatewayURL, stopGateway, err := gateway.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	defer stopGateway()
	data, err := os.MkdirTemp("", "gale-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)

	fmt.Printf("$ gale run %s\n", args[1])
	gale := exec.Command(args[0], "run", args[1], "--data", data)
	gale.Env = append(os.Environ(), "SMTP_URL="+mailURL, "SMS_URL="+gatewayURL, "SMS_ACCOUNT="+standin.Account, "SMS_TOKEN="+standin.Token)
	gale.Stdout, gale.Stderr = os.Stdout, os.Stderr
	if err := gale.Run(); err != nil {
		return err
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nARRIVED AS\tTO\tTEXT")
	for _, m := range mail.Messages() {
		fmt.Fprintf(table, "email\t%s\t%s\n", m.To, m.Text)
	}
	for _, m := range gateway.Messages() {
		fmt.Fprintf(table, "sms\t%s\t%s\n", m.To, m.Text)
	}
	return table.Flush()
}
