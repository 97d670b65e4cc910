//go:build ignore

// This runs the controller of kube-network-policies with a kubeconfig, which its own command does not take. It judges the packets
// in the kernel's queue 100. Many kernels lack nftables' way into that queue, so each node also sends packets there with iptables.
package main

import (
	"context"
	"log"
	"os"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kube-network-policies/pkg/networkpolicy"
)

func main() {
	log.Fatal(run(context.Background(), os.Args[1], os.Args[2]))
}

func run(ctx context.Context, kubeconfig, node string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.ContentType = "application/vnd.kubernetes.protobuf"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	watches := informers.NewSharedInformerFactory(client, 0)
	core := watches.Core().V1()
	controller, err := networkpolicy.NewController(client, watches.Networking().V1().NetworkPolicies(), core.Namespaces(), core.Pods(),
		nil, nil, nil, nil, networkpolicy.Config{NodeName: node, QueueID: 100})
	if err != nil {
		return err
	}
	watches.Start(ctx.Done())
	return controller.Run(ctx)
}
