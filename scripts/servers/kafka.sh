# shellcheck shell=bash disable=SC2154
# One node in KRaft mode. The user chela has the password chela-secret, and must use TLS.
# DIR/server.crt verifies it.

install_server() {
	[ ! -e "$TOOLS/kafka/installed" ] || return 0
	mkdir -p "$TOOLS/kafka"
	cat >"$TOOLS/kafka/pom.xml" <<-POM
		<project>
		  <modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>kafka</artifactId><version>1</version>
		  <dependencies>
		    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>3.9.1</version></dependency>
		  </dependencies>
		</project>
	POM
	mvn --quiet --batch-mode --file "$TOOLS/kafka/pom.xml" dependency:copy-dependencies -DoutputDirectory="$TOOLS/kafka/lib"
	touch "$TOOLS/kafka/installed"
}

start_server() {
	local dir=$1 port=$2 controller=$(($2 % 5000 + 20000)) java=(java -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$TOOLS/kafka/lib/*")
	certify "$dir"
	cat "$dir/server.key" "$dir/server.crt" >"$dir/server.pem"
	cat >"$dir/server.properties" <<-CONFIG
		process.roles=broker,controller
		node.id=1
		controller.quorum.voters=1@127.0.0.1:$controller
		controller.listener.names=CONTROLLER
		listeners=SASL_SSL://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller
		listener.security.protocol.map=SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
		inter.broker.listener.name=SASL_SSL
		sasl.enabled.mechanisms=PLAIN
		sasl.mechanism.inter.broker.protocol=PLAIN
		listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="chela" password="chela-secret" user_chela="chela-secret";
		ssl.keystore.type=PEM
		ssl.keystore.location=$dir/server.pem
		ssl.truststore.type=PEM
		ssl.truststore.location=$dir/server.crt
		log.dirs=$dir/data
		offsets.topic.replication.factor=1
		offsets.topic.num.partitions=1
		group.initial.rebalance.delay.ms=0
		broker.session.timeout.ms=3000
		broker.heartbeat.interval.ms=500
	CONFIG
	[ -d "$dir/data" ] || "${java[@]}" kafka.tools.StorageTool format --cluster-id Y2hlbGEtdGVzdHMta2Fmaw --config "$dir/server.properties" >"$dir/log" 2>&1
	in_background "$dir" "$port" "${java[@]}" kafka.Kafka "$dir/server.properties"
}

stop_server() { stop_background "$1"; }
