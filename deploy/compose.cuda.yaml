# Give this after compose.yaml to run the server on a GPU.
services:
  pith:
    image: pith:cuda
    build: {context: .., target: cuda, args: {TORCH: cuda}}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
