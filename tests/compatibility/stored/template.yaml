AWSTemplateFormatVersion: "2010-09-09"
Transform: [AWS::LanguageExtensions, AWS::Serverless-2016-10-31]
Description: Ravelin, Kubernetes admission webhooks that run outside the cluster they guard

# An endpoint stands here under its name in PascalCase: one line each in Parameters, Mappings, the
# check's Switches and a registration's Functions, and its function at the end of Resources. Its role
# and its logs follow from the list.

Parameters:
  PodSecurity: {Type: String, AllowedValues: ["true", "false"], Default: "true", Description: Deploy pod-security}
  PodSecurityFix: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy pod-security-fix}
  FluentPvcMutate: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy fluent-pvc-mutate}
  FluentPvcValidate: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy fluent-pvc-validate}
  ControllerMesh: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy controller-mesh}
  DispatchValidate: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy dispatch-validate}
  DispatchMutate: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy dispatch-mutate}
  GameServerPod: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy game-server-pod}
  GameServerSet: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy game-server-set}

  Clusters:
    Type: CommaDelimitedList
    Default: ""
    Description: The clusters of config/ravelin.yaml. Empty at first; `ravelin onboard` gives the value
  IncludeKubeSystem:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: Guard kube-system too. An outage of Ravelin can then stop a cluster's own pods
  ProbeNamespace:
    Type: String
    AllowedPattern: "[a-z0-9-]+"
    Default: default
    Description: Where the registrar's probe, a dry run of a ConfigMap, goes
  ForceDelete:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: Let a registration be deleted although its cluster cannot be reached to remove the hooks
  Architecture:
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
    Description: Must be the same for `sam build` and `sam deploy`
  MemorySize:
    Type: Number
    MinValue: 128
    Default: 256
    Description: Megabytes for each function. Lambda gives CPU in proportion
  ReservedConcurrency:
    Type: String
    AllowedPattern: 0|[1-9][0-9]*
    Default: "0"
    Description: Instances set aside for each endpoint, and the most that it gets. 0 for no reservation
  ProvisionedConcurrency:
    Type: String
    AllowedPattern: 0|[1-9][0-9]*
    Default: "0"
    Description: Instances of each endpoint that are kept warm, and paid for at rest
  RateLimit:
    Type: Number
    MinValue: 1
    Default: 500
    Description: Requests per second for each route. A throttled review is a failed call
  BurstLimit:
    Type: Number
    MinValue: 1
    Default: 750
    Description: Requests in one burst for each route
  GradualRollout:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: Move traffic to a new version in steps, and back if an alarm goes off
  RolloutSteps:
    Type: String
    AllowedValues: [Canary10Percent5Minutes, Canary10Percent30Minutes, Linear10PercentEvery1Minute]
    Default: Canary10Percent5Minutes
  VpcEndpointId:
    Type: String
    AllowedPattern: (vpce-[0-9a-f]+)?
    Default: ""
    Description: An execute-api VPC endpoint. Makes the gateway a private REST API that only it can reach
  DomainName:
    Type: String
    Default: ""
    Description: A custom domain for the HTTP API
  CertificateArn:
    Type: String
    Default: ""
    Description: The ACM certificate of that domain. For mutual TLS, one that ACM issued publicly
  HostedZoneId:
    Type: String
    Default: ""
    Description: The Route 53 zone in which to create its record. Without one, create the record yourself
  TruststoreUri:
    Type: String
    AllowedPattern: (s3://.+)?
    Default: ""
    Description: CAs for mutual TLS on that domain. Turns the gateway's default endpoint off
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Subnets for the functions, to reach a private cluster. They need routes to Secrets Manager, S3 and STS
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Security groups for the functions in those subnets
  LookupRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Roles that the endpoints may assume, for EKS kubeconfigs that name one
  RegistrarRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Roles that the registrar may assume, for EKS kubeconfigs that name one
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
    Default: 30
  LatencyAlarmMilliseconds:
    Type: Number
    MinValue: 1
    Default: 2000
    Description: The 99th percentile at the gateway above which the alarm goes off
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarm topic

Rules:
  DomainIsComplete:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn
      - Assert: !Equals [!Ref VpcEndpointId, ""]
        AssertDescription: DomainName is for the HTTP API, and cannot be combined with VpcEndpointId
  SubnetsHaveSecurityGroups:
    RuleCondition: !Not [Fn::EachMemberEquals: [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [Fn::EachMemberEquals: [!Ref SecurityGroupIds, ""]]
        AssertDescription: SubnetIds needs SecurityGroupIds
  MutualTlsHasDomain:
    RuleCondition: !Not [!Equals [!Ref TruststoreUri, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref DomainName, ""]]
        AssertDescription: TruststoreUri needs DomainName

Mappings:
  Endpoints:
    All:
      Names:
        - PodSecurity
        - PodSecurityFix
        - FluentPvcMutate
        - FluentPvcValidate
        - ControllerMesh
        - DispatchValidate
        - DispatchMutate
        - GameServerPod
        - GameServerSet

# They compare strings only: to AWS::LanguageExtensions, 0 and "0" differ.
Conditions:
  Fn::ForEach::Switches:
    - Endpoint
    - !FindInMap [Endpoints, All, Names]
    - ${Endpoint}On: !Equals [Ref: !Sub "${Endpoint}", "true"]
  Public: !Equals [!Ref VpcEndpointId, ""]
  Private: !Not [!Condition Public]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasCertificate: !Not [!Equals [!Ref CertificateArn, ""]]
  HasRecord: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]
  MutualTls: !Not [!Equals [!Ref TruststoreUri, ""]]
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  Reserved: !Not [!Equals [!Ref ReservedConcurrency, "0"]]
  Provisioned: !Not [!Equals [!Ref ProvisionedConcurrency, "0"]]
  HasLookupRoles: !Not [!Equals [!Join ["", !Ref LookupRoleArns], ""]]
  HasRegistrarRoles: !Not [!Equals [!Join ["", !Ref RegistrarRoleArns], ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    CodeUri: .
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    MemorySize: !Ref MemorySize
    # The longest that an apiserver waits. Each review keeps to its own, shorter deadline.
    Timeout: 30
    Layers: [!Ref Configuration]
    AutoPublishAlias: live
    ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
    ProvisionedConcurrencyConfig: !If
      - Provisioned
      - ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency
      - !Ref AWS::NoValue
    VpcConfig: !If
      - InVpc
      - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
      - !Ref AWS::NoValue
    DeploymentPreference:
      Enabled: !Ref GradualRollout
      Type: !Ref RolloutSteps
      # By name: the alarms depend on the gateway, which depends on the aliases.
      Alarms:
        - !Sub ${AWS::StackName}-failures
        - !Sub ${AWS::StackName}-gateway-errors
        - !Sub ${AWS::StackName}-gateway-throttles
        - !Sub ${AWS::StackName}-latency
    Environment:
      Variables:
        RAVELIN_CONFIG: /opt/ravelin.yaml
        RAVELIN_KUBECONFIG_SECRET: !Sub ${AWS::StackName}/kubeconfig/{cluster}
        RAVELIN_EXPOSURE: !If [Private, private, internet]
        RAVELIN_METRICS_NAMESPACE: !Sub Ravelin/${AWS::StackName}
        AWS_EC2_METADATA_DISABLED: "true"

Resources:
  # A version of a function pins its layers, so configuration is rolled out and back with the code.
  Configuration:
    Type: AWS::Serverless::LayerVersion
    Properties:
      LayerName: !Sub ${AWS::StackName}-configuration
      ContentUri: config/
      # SAM does not notice when a parameter in Globals changes. It does here, and publishes versions.
      # Without their prefixes, six subnets and five security groups fit in its 256 characters.
      Description: !Join
        - " "
        - [!Ref Architecture, !Ref MemorySize, !Ref ReservedConcurrency, !Ref VpcEndpointId,
           !Join ["", !Split [subnet-, !Join ["", !Ref SubnetIds]]],
           !Join ["", !Split [sg-, !Join ["", !Ref SecurityGroupIds]]]]
      PublishLambdaVersion: true
      RetentionPolicy: Delete

  # --- The gateway ---

  HttpApi:
    Type: AWS::Serverless::HttpApi
    Condition: Public
    Properties:
      DisableExecuteApiEndpoint: !If [MutualTls, true, false]
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref RateLimit, ThrottlingBurstLimit: !Ref BurstLimit}
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # The route, never the path, which holds the token.
        Format: >-
          {"id":"$context.requestId","address":"$context.identity.sourceIp","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency"}

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Condition: Public
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # An HTTP API's own metrics do not tell a throttled apiserver from a refused stranger.
  ThrottleFilter:
    Type: AWS::Logs::MetricFilter
    Condition: Public
    Properties:
      LogGroupName: !Ref AccessLogs
      FilterPattern: '{ $.status = "429" }'
      MetricTransformations:
        - MetricNamespace: !Sub Ravelin/${AWS::StackName}
          MetricName: gateway_throttles_total
          MetricValue: "1"

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations:
        - {CertificateArn: !If [HasCertificate, !Ref CertificateArn, !Ref AWS::NoValue], EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}
      MutualTlsAuthentication: !If [MutualTls, {TruststoreUri: !Ref TruststoreUri}, !Ref AWS::NoValue]

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties:
      DomainName: !Ref Domain
      ApiId: !If [Public, !Ref HttpApi, ""]
      Stage: !If [Public, !Ref HttpApi.Stage, ""]

  DomainRecord:
    Type: AWS::Route53::RecordSet
    Condition: HasRecord
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Ref DomainName
      Type: A
      AliasTarget:
        DNSName: !GetAtt Domain.RegionalDomainName
        HostedZoneId: !GetAtt Domain.RegionalHostedZoneId

  RestApi:
    Type: AWS::Serverless::Api
    Condition: Private
    Properties:
      Name: !Ref AWS::StackName
      StageName: live
      OpenApiVersion: 3.0.1
      AlwaysDeploy: true
      # The transform would leave a null here in a public stack, which CloudFormation refuses.
      EndpointConfiguration: {Type: PRIVATE, VPCEndpointIds: [!If [Private, !Ref VpcEndpointId, unused]]}
      Auth:
        ResourcePolicy:
          CustomStatements:
            - Effect: Allow
              Principal: "*"
              Action: execute-api:Invoke
              Resource: execute-api:/*
              Condition: {StringEquals: {aws:SourceVpce: !Ref VpcEndpointId}}
      MethodSettings:
        - ResourcePath: /*
          HttpMethod: "*"
          ThrottlingRateLimit: !Ref RateLimit
          ThrottlingBurstLimit: !Ref BurstLimit

  # --- The registrar ---

  VpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: InVpc
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ec2:AssignPrivateIpAddresses, ec2:CreateNetworkInterface, ec2:DeleteNetworkInterface,
                     ec2:DescribeNetworkInterfaces, ec2:DescribeSubnets, ec2:UnassignPrivateIpAddresses]
            Resource: "*"
          # Those rights are for the Lambda service, not for the function's code.
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition: {ArnLike: {lambda:SourceFunctionArn: !Sub "arn:${AWS::Partition}:lambda:*:*:function:*"}}

  RegistrarLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  RegistrarRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: !If [InVpc, [!Ref VpcPolicy], !Ref AWS::NoValue]
      Policies:
        - PolicyName: registrar
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt RegistrarLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/registrar/*
              - !If [HasRegistrarRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref RegistrarRoleArns}, !Ref AWS::NoValue]

  RegistrarFunction:
    Type: AWS::Serverless::Function
    IgnoreGlobals: "*"
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: registrar}}
    Properties:
      Description: Ravelin's registrar, a CloudFormation custom resource
      CodeUri: .
      # Never called. It makes SAM publish a version for each change of code, which the check watches.
      AutoPublishAlias: live
      Handler: bootstrap
      Runtime: provided.al2023
      Architectures: [!Ref Architecture]
      MemorySize: 256
      Timeout: 180
      Role: !GetAtt RegistrarRole.Arn
      Layers: [!Ref Configuration]
      LoggingConfig: {LogGroup: !Ref RegistrarLogs}
      VpcConfig: !If
        - InVpc
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue
      Environment:
        Variables:
          RAVELIN_CONFIG: /opt/ravelin.yaml
          RAVELIN_REGISTRAR_SECRETS: !Sub ${AWS::StackName}/registrar
          AWS_EC2_METADATA_DISABLED: "true"

  # Fails the deployment, before any endpoint changes, if the configuration is bad or disagrees
  # with the parameters.
  ConfigurationCheck:
    Type: Custom::RavelinConfiguration
    Properties:
      ServiceToken: !GetAtt RegistrarFunction.Arn
      ServiceTimeout: 240
      # Not read. CloudFormation calls the check only when a property changes.
      Revision: [!Ref Configuration, !Ref RegistrarFunction.Version]
      Clusters: !Ref Clusters
      Gateway: !If [Private, private, !If [MutualTls, mutual-tls, public]]
      Switches:
        PodSecurity: !Ref PodSecurity
        PodSecurityFix: !Ref PodSecurityFix
        FluentPvcMutate: !Ref FluentPvcMutate
        FluentPvcValidate: !Ref FluentPvcValidate
        ControllerMesh: !Ref ControllerMesh
        DispatchValidate: !Ref DispatchValidate
        DispatchMutate: !Ref DispatchMutate
        GameServerPod: !Ref GameServerPod
        GameServerSet: !Ref GameServerSet

  # An empty list has one item, the empty string, for which the registrar does nothing.
  Fn::ForEach::Registrations:
    - Cluster
    - !Ref Clusters
    - Registration&{Cluster}:
        Type: Custom::RavelinRegistration
        Properties:
          ServiceToken: !GetAtt RegistrarFunction.Arn
          ServiceTimeout: 240
          Cluster: !Ref Cluster
          ForceDelete: !Ref ForceDelete
          IncludeKubeSystem: !Ref IncludeKubeSystem
          ProbeNamespace: !Ref ProbeNamespace
          Url: !If
            - Private
            - !Sub https://${RestApi}-${VpcEndpointId}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
            - !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}"]
          # The registrar reads neither of the next two. They make CloudFormation call it after a
          # change of code or configuration, and delete it before anything that a review passes.
          Gateway:
            - !If [Private, !Ref RestApi.Stage, !Ref HttpApi.Stage]
            - !If [HasDomain, !Ref DomainMapping, ""]
            - !If [HasRecord, !Ref DomainRecord, ""]
          # No loop here: CloudFormation takes no computed name in Fn::If.
          Functions:
            - !If [PodSecurityOn, [!Ref PodSecurityFunction.Version, !If [Private, !Ref PodSecurityFunctionReviewPermissionlive, !Ref PodSecurityFunctionReviewPermission]], []]
            - !If [PodSecurityFixOn, [!Ref PodSecurityFixFunction.Version, !If [Private, !Ref PodSecurityFixFunctionReviewPermissionlive, !Ref PodSecurityFixFunctionReviewPermission]], []]
            - !If [FluentPvcMutateOn, [!Ref FluentPvcMutateFunction.Version, !If [Private, !Ref FluentPvcMutateFunctionReviewPermissionlive, !Ref FluentPvcMutateFunctionReviewPermission]], []]
            - !If [FluentPvcValidateOn, [!Ref FluentPvcValidateFunction.Version, !If [Private, !Ref FluentPvcValidateFunctionReviewPermissionlive, !Ref FluentPvcValidateFunctionReviewPermission]], []]
            - !If [ControllerMeshOn, [!Ref ControllerMeshFunction.Version, !If [Private, !Ref ControllerMeshFunctionReviewPermissionlive, !Ref ControllerMeshFunctionReviewPermission]], []]
            - !If [DispatchValidateOn, [!Ref DispatchValidateFunction.Version, !If [Private, !Ref DispatchValidateFunctionReviewPermissionlive, !Ref DispatchValidateFunctionReviewPermission]], []]
            - !If [DispatchMutateOn, [!Ref DispatchMutateFunction.Version, !If [Private, !Ref DispatchMutateFunctionReviewPermissionlive, !Ref DispatchMutateFunctionReviewPermission]], []]
            - !If [GameServerPodOn, [!Ref GameServerPodFunction.Version, !If [Private, !Ref GameServerPodFunctionReviewPermissionlive, !Ref GameServerPodFunctionReviewPermission]], []]
            - !If [GameServerSetOn, [!Ref GameServerSetFunction.Version, !If [Private, !Ref GameServerSetFunctionReviewPermissionlive, !Ref GameServerSetFunctionReviewPermission]], []]

  # --- Alarms ---

  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasAlarmEmail, [{Protocol: email, Endpoint: !Ref AlarmEmail}], !Ref AWS::NoValue]

  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failures
      AlarmDescription: Ravelin could not decide on a review. Such a denial is an HTTP 200, so Lambda counts no error
      Namespace: !Sub Ravelin/${AWS::StackName}
      MetricName: ravelin_failures_total
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  GatewayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-gateway-errors
      AlarmDescription: The gateway answered 5xx, because a function crashed, did not start or was throttled
      Namespace: AWS/ApiGateway
      MetricName: !If [Private, 5XXError, 5xx]
      Dimensions: [!If [Private, {Name: ApiName, Value: !Ref AWS::StackName}, {Name: ApiId, Value: !Ref HttpApi}]]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  GatewayThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-gateway-throttles
      AlarmDescription: The gateway throttled a request. A private API has no strangers, so there any 4xx counts
      Namespace: !If [Private, AWS/ApiGateway, !Sub "Ravelin/${AWS::StackName}"]
      MetricName: !If [Private, 4XXError, gateway_throttles_total]
      Dimensions: !If [Private, [{Name: ApiName, Value: !Ref AWS::StackName}], !Ref AWS::NoValue]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  LatencyAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-latency
      AlarmDescription: Reviews are coming close to the apiserver's timeout
      Namespace: AWS/ApiGateway
      MetricName: Latency
      Dimensions: [!If [Private, {Name: ApiName, Value: !Ref AWS::StackName}, {Name: ApiId, Value: !Ref HttpApi}]]
      ExtendedStatistic: p99
      Period: 60
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      Threshold: !Ref LatencyAlarmMilliseconds
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 12, "properties": {"title": "Reviews", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_reviews_total\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Denials", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_denials_total\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Own failures", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_failures_total\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Seconds to a verdict, p99", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_review_duration_seconds\"', 'p99', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Rejected requests", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",code} MetricName=\"ravelin_rejected_requests_total\"', 'Sum', 60)"}]]}},
          {"type": "alarm", "width": 12, "properties": {"title": "Alarms", "alarms":
            ["${FailuresAlarm.Arn}", "${GatewayErrorsAlarm.Arn}", "${GatewayThrottlesAlarm.Arn}", "${LatencyAlarm.Arn}"]}}
        ]}

  # --- The endpoints ---

  # Also for an endpoint that is off: its role needs access to the clusters before the deployment
  # that turns it on, or that deployment's probe fails.
  Fn::ForEach::Endpoints:
    - Endpoint
    - !FindInMap [Endpoints, All, Names]
    - ${Endpoint}Logs:
        Type: AWS::Logs::LogGroup
        Properties:
          RetentionInDays: !Ref LogRetentionDays
      ${Endpoint}Role:
        Type: AWS::IAM::Role
        # And through its role, so does the function.
        DependsOn: ConfigurationCheck
        Properties:
          AssumeRolePolicyDocument:
            Version: "2012-10-17"
            Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
          ManagedPolicyArns: !If [InVpc, [!Ref VpcPolicy], !Ref AWS::NoValue]
          Policies:
            - PolicyName: endpoint
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  - Effect: Allow
                    Action: [logs:CreateLogStream, logs:PutLogEvents]
                    Resource: {Fn::GetAtt: [!Sub "${Endpoint}Logs", Arn]}
                  - Effect: Allow
                    Action: secretsmanager:GetSecretValue
                    Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
                  - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  # Written out, because in a loop `sam build` would give them all one artifact.
  PodSecurityFunction:
    Type: AWS::Serverless::Function
    Condition: PodSecurityOn
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: pod-security}}
    Properties:
      Role: !GetAtt PodSecurityRole.Arn
      LoggingConfig: {LogGroup: !Ref PodSecurityLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/pod-security/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/pod-security/{proxy+}"}}

  PodSecurityFixFunction:
    Type: AWS::Serverless::Function
    Condition: PodSecurityFixOn
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: pod-security-fix}}
    Properties:
      Role: !GetAtt PodSecurityFixRole.Arn
      LoggingConfig: {LogGroup: !Ref PodSecurityFixLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/pod-security-fix/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/pod-security-fix/{proxy+}"}}

  FluentPvcMutateFunction:
    Type: AWS::Serverless::Function
    Condition: FluentPvcMutateOn
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: fluent-pvc-mutate}}
    Properties:
      Role: !GetAtt FluentPvcMutateRole.Arn
      LoggingConfig: {LogGroup: !Ref FluentPvcMutateLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/pod/mutate/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/pod/mutate/{proxy+}"}}

  FluentPvcValidateFunction:
    Type: AWS::Serverless::Function
    Condition: FluentPvcValidateOn
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: fluent-pvc-validate}}
    Properties:
      Role: !GetAtt FluentPvcValidateRole.Arn
      LoggingConfig: {LogGroup: !Ref FluentPvcValidateLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/pod/validate/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/pod/validate/{proxy+}"}}

  ControllerMeshFunction:
    Type: AWS::Serverless::Function
    Condition: ControllerMeshOn
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: controller-mesh}}
    Properties:
      Role: !GetAtt ControllerMeshRole.Arn
      LoggingConfig: {LogGroup: !Ref ControllerMeshLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/mutate-pod/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/mutate-pod/{proxy+}"}}

  GameServerPodFunction:
    Type: AWS::Serverless::Function
    Condition: GameServerPodOn
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: game-server-pod}}
    Properties:
      Role: !GetAtt GameServerPodRole.Arn
      LoggingConfig: {LogGroup: !Ref GameServerPodLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/mutate-v1-pod/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/mutate-v1-pod/{proxy+}"}}

  GameServerSetFunction:
    Type: AWS::Serverless::Function
    Condition: GameServerSetOn
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: game-server-set}}
    Properties:
      Role: !GetAtt GameServerSetRole.Arn
      LoggingConfig: {LogGroup: !Ref GameServerSetLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/validate-v1alpha1-gss/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/validate-v1alpha1-gss/{proxy+}"}}

  # Only the dispatchers may read the bearer tokens of downstream webhooks.
  DispatchTokensPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: downstream-tokens
      Roles: [!Ref DispatchValidateRole, !Ref DispatchMutateRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/dispatch/*

  DispatchValidateFunction:
    Type: AWS::Serverless::Function
    Condition: DispatchValidateOn
    DependsOn: DispatchTokensPolicy
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: dispatch-validate}}
    Properties:
      Role: !GetAtt DispatchValidateRole.Arn
      LoggingConfig: {LogGroup: !Ref DispatchValidateLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/dispatch/validate/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/dispatch/validate/{proxy+}"}}

  DispatchMutateFunction:
    Type: AWS::Serverless::Function
    Condition: DispatchMutateOn
    DependsOn: DispatchTokensPolicy
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: dispatch-mutate}}
    Properties:
      Role: !GetAtt DispatchMutateRole.Arn
      LoggingConfig: {LogGroup: !Ref DispatchMutateLogs}
      AutoPublishAliasAllProperties: true
      Events: !If
        - Private
        - Review: {Type: Api, Properties: {RestApiId: !Ref RestApi, Method: POST, Path: "/dispatch/mutate/{proxy+}"}}
        - Review: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi, Method: POST, Path: "/dispatch/mutate/{proxy+}"}}

Outputs:
  Url:
    Description: The base URL that apiservers call
    Value: !If
      - Private
      - !Sub https://${RestApi}-${VpcEndpointId}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
      - !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}"]
  NextCommand:
    Description: Prints the steps that guard the cluster of your current kubectl context
    Value: !Sub ravelin onboard NAME --stack ${AWS::StackName} --region ${AWS::Region} --config config/ravelin.yaml
  AlarmTopic:
    Value: !Ref AlarmTopic
  DomainTarget:
    Condition: HasDomain
    Description: What the custom domain's DNS record has to point at
    Value: !GetAtt Domain.RegionalDomainName
  RegistrarRole:
    Value: !GetAtt RegistrarRole.Arn
  Fn::ForEach::Roles:
    - Endpoint
    - !FindInMap [Endpoints, All, Names]
    - ${Endpoint}LookupRole:
        Value: {Fn::GetAtt: [!Sub "${Endpoint}Role", Arn]}
