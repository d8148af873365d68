# Ray's launcher on AWS: a head without a GPU, and up to eight GPUs while trials need them.
# Replace every value that says "example", then: ray up cluster/launcher.yaml
cluster_name: vhaf
auth_mode: token  # `ray up` sends this machine's token to the nodes
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  use_internal_ips: true  # so run `ray up` inside the VPC, or over a VPN
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

docker:
  image: registry.example.com/vhaf:0.3.0  # from cluster/Dockerfile
  container_name: vhaf
  run_options:
    - --ulimit nofile=65536:65536
    - --env VHAF_STUDY=fewasp
    - --env VHAF_STORAGE=s3://example-bucket/searches
    - --env MLFLOW_TRACKING_URI=http://mlflow.example.internal:5000
  worker_run_options:
    - --gpus all
initialization_commands: []  # `docker login` goes here

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the driver only
    node_config:
      InstanceType: m6i.xlarge
      # With Docker, NVIDIA's container toolkit and driver 580 or later. Ray's default has an older driver.
      ImageId: &image ami-example
      SubnetIds: &subnets [subnet-example]  # private, with a NAT gateway
      # Without a group, Ray makes one that opens SSH to the world. This one must admit its own members.
      SecurityGroupIds: &groups [sg-example]
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
      # It needs EC2, the bucket, and iam:PassRole on the workers' role, which Ray's default role lacks.
      IamInstanceProfile: {Name: example-head}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      SubnetIds: *subnets
      SecurityGroupIds: *groups
      BlockDeviceMappings: *disk
      IamInstanceProfile: {Name: example-bucket-writer}  # workers write the checkpoints

# The image has everything. Ray's defaults would install into it.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# `ray stop` reaches only this container. The dashboard stays on the head's loopback.
head_start_ray_commands:
  - ray stop
  - cd /opt/vhaf && ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - cd /opt/vhaf && ray start --address=$RAY_HEAD_IP:6379
