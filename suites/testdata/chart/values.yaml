hostNetwork: false
