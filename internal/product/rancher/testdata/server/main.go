// Command server is the double of Rancher as the entry point of an image.
package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv/rancherdouble"
)

func main() {
	server := &rancherdouble.Server{Password: os.Getenv("CATTLE_BOOTSTRAP_PASSWORD")}
	fmt.Println("started with the password", server.Password)
	// The real image's k3s reads this as it starts.
	settings, err := os.ReadFile("/etc/rancher/k3s/config.yaml.d/gauntlet.yaml")
	if err != nil {
		panic(err)
	}
	fmt.Printf("k3s has the settings %s", settings)
	secure := httptest.NewUnstartedServer(server)
	if secure.Listener, err = net.Listen("tcp", ":443"); err != nil {
		panic(err)
	}
	secure.StartTLS()
	panic(http.ListenAndServe(":80", server))
}
