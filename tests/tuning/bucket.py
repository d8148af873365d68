"""A real S3 server: SeaweedFS."""

import json
import secrets
from contextlib import suppress

from pyarrow import fs

from tests.tuning.launching import free_port


class S3Server:
    def __init__(self, machine, address="127.0.0.1"):
        self.secret, self.address, self._port = secrets.token_hex(), address, free_port()
        identity = {
            "name": "user",
            "credentials": [{"accessKey": "user", "secretKey": self.secret}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (machine.cwd / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
        ports += [f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")]
        server = machine.start(
            *("weed", "server", "-dir=.", f"-ip={address}", f"-ip.bind={address}", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=100", "-volume.max=20", "-filer.localSocket=filer.sock", *ports),
            *("-s3", f"-s3.port={self._port}", "-s3.port.iceberg=0", "-s3.config=s3.json"),
            "-s3.localSocket=s3.sock",
        )
        server.wait_for(lambda: "Start Seaweed S3 API Server" in server.output)
        server.wait_for(self._create_bucket)

    def uri(self, path):
        options = f"scheme=http&endpoint_override={self.address}:{self._port}&region=us-east-1"
        return f"s3://user:{self.secret}@searches/{path}?{options}"

    def _create_bucket(self):
        with suppress(OSError):
            filesystem, _ = fs.FileSystem.from_uri(f"{self.uri('')}&allow_bucket_creation=true")
            filesystem.create_dir("searches")
            filesystem.open_output_stream("searches/ready").close()
            return True
