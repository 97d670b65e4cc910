apiVersion: v2
name: web
description: A chart that works on a default cluster, and that a hardened one refuses
version: 1.0.0
