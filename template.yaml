AWSTemplateFormatVersion: "2010-09-09"
Transform: [AWS::LanguageExtensions, AWS::Serverless-2016-10-31]
Description: Ravelin, Kubernetes admission webhooks that run outside the cluster they guard

# `ravelin template` prints this file from the endpoints' own descriptions.
# AWS::LanguageExtensions expands one loop, Registrations, and shows SAM the values of the parameters.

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
  Policies: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy policies}
  ImagePin: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy image-pin}
  ImagePolicy: {Type: String, AllowedValues: ["true", "false"], Default: "false", Description: Deploy image-policy}

  Clusters:
    Type: CommaDelimitedList
    Default: ""
    Description: The clusters of config/ravelin.yaml. `ravelin onboard` and `offboard` keep it in samconfig.toml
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

# They compare strings only: to AWS::LanguageExtensions, 0 and "0" differ.
Conditions:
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
  PodSecurityOn: !Equals [!Ref PodSecurity, "true"]
  PodSecurityPublic: !And [!Condition PodSecurityOn, !Condition Public]
  PodSecurityPrivate: !And [!Condition PodSecurityOn, !Condition Private]
  PodSecurityFixOn: !Equals [!Ref PodSecurityFix, "true"]
  PodSecurityFixPublic: !And [!Condition PodSecurityFixOn, !Condition Public]
  PodSecurityFixPrivate: !And [!Condition PodSecurityFixOn, !Condition Private]
  FluentPvcMutateOn: !Equals [!Ref FluentPvcMutate, "true"]
  FluentPvcMutatePublic: !And [!Condition FluentPvcMutateOn, !Condition Public]
  FluentPvcMutatePrivate: !And [!Condition FluentPvcMutateOn, !Condition Private]
  FluentPvcValidateOn: !Equals [!Ref FluentPvcValidate, "true"]
  FluentPvcValidatePublic: !And [!Condition FluentPvcValidateOn, !Condition Public]
  FluentPvcValidatePrivate: !And [!Condition FluentPvcValidateOn, !Condition Private]
  ControllerMeshOn: !Equals [!Ref ControllerMesh, "true"]
  ControllerMeshPublic: !And [!Condition ControllerMeshOn, !Condition Public]
  ControllerMeshPrivate: !And [!Condition ControllerMeshOn, !Condition Private]
  DispatchValidateOn: !Equals [!Ref DispatchValidate, "true"]
  DispatchValidatePublic: !And [!Condition DispatchValidateOn, !Condition Public]
  DispatchValidatePrivate: !And [!Condition DispatchValidateOn, !Condition Private]
  DispatchMutateOn: !Equals [!Ref DispatchMutate, "true"]
  DispatchMutatePublic: !And [!Condition DispatchMutateOn, !Condition Public]
  DispatchMutatePrivate: !And [!Condition DispatchMutateOn, !Condition Private]
  GameServerPodOn: !Equals [!Ref GameServerPod, "true"]
  GameServerPodPublic: !And [!Condition GameServerPodOn, !Condition Public]
  GameServerPodPrivate: !And [!Condition GameServerPodOn, !Condition Private]
  GameServerSetOn: !Equals [!Ref GameServerSet, "true"]
  GameServerSetPublic: !And [!Condition GameServerSetOn, !Condition Public]
  GameServerSetPrivate: !And [!Condition GameServerSetOn, !Condition Private]
  PoliciesOn: !Equals [!Ref Policies, "true"]
  PoliciesPublic: !And [!Condition PoliciesOn, !Condition Public]
  PoliciesPrivate: !And [!Condition PoliciesOn, !Condition Private]
  ImagePinOn: !Equals [!Ref ImagePin, "true"]
  ImagePinPublic: !And [!Condition ImagePinOn, !Condition Public]
  ImagePinPrivate: !And [!Condition ImagePinOn, !Condition Private]
  ImagePolicyOn: !Equals [!Ref ImagePolicy, "true"]
  ImagePolicyPublic: !And [!Condition ImagePolicyOn, !Condition Public]
  ImagePolicyPrivate: !And [!Condition ImagePolicyOn, !Condition Private]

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
    VpcConfig: !If
      - InVpc
      - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
      - !Ref AWS::NoValue
    # Here and not in each function, where the SAM CLI drops a bare Ref if the function is off.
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
        RAVELIN_SECTIONS: "podSecurity,fluentPVC,controllerMesh,dispatch,gameServers,policies,images"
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

  # `sam local start-api` serves the first API of a template, whatever its condition, and cannot follow an
  # alias. Each second uri is for that command alone, which is why the linter finds it unreachable.
  RestApi:
    Type: AWS::Serverless::Api
    Condition: Private
    Metadata: {cfn-lint: {config: {ignore_checks: [W1028]}}}
    Properties:
      Name: !Ref AWS::StackName
      StageName: live
      OpenApiVersion: 3.0.1
      AlwaysDeploy: true
      # The transform would leave a null here in a public stack, which CloudFormation refuses.
      EndpointConfiguration: {Type: PRIVATE, VPCEndpointIds: [!If [Private, !Ref VpcEndpointId, unused]]}
      MethodSettings:
        - ResourcePath: /*
          HttpMethod: "*"
          ThrottlingRateLimit: !Ref RateLimit
          ThrottlingBurstLimit: !Ref BurstLimit
      DefinitionBody:
        openapi: 3.0.1
        info: {title: !Ref AWS::StackName, version: "1.0"}
        x-amazon-apigateway-policy:
          Version: "2012-10-17"
          Statement:
            # Condition comes last in every statement: as a first key, the transform takes it for its own.
            - Effect: Allow
              Principal: "*"
              Action: execute-api:Invoke
              Resource: execute-api:/*
              Condition: {StringEquals: {aws:SourceVpce: !Ref VpcEndpointId}}
        paths:
          /pod-security/{proxy+}: !If
            - PodSecurityOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${PodSecurityFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:PodSecurityFunction/invocations
            - !Ref AWS::NoValue
          /pod-security-fix/{proxy+}: !If
            - PodSecurityFixOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${PodSecurityFixFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:PodSecurityFixFunction/invocations
            - !Ref AWS::NoValue
          /pod/mutate/{proxy+}: !If
            - FluentPvcMutateOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${FluentPvcMutateFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:FluentPvcMutateFunction/invocations
            - !Ref AWS::NoValue
          /pod/validate/{proxy+}: !If
            - FluentPvcValidateOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${FluentPvcValidateFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:FluentPvcValidateFunction/invocations
            - !Ref AWS::NoValue
          /mutate-pod/{proxy+}: !If
            - ControllerMeshOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ControllerMeshFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:ControllerMeshFunction/invocations
            - !Ref AWS::NoValue
          /dispatch/validate/{proxy+}: !If
            - DispatchValidateOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${DispatchValidateFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:DispatchValidateFunction/invocations
            - !Ref AWS::NoValue
          /dispatch/mutate/{proxy+}: !If
            - DispatchMutateOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${DispatchMutateFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:DispatchMutateFunction/invocations
            - !Ref AWS::NoValue
          /mutate-v1-pod/{proxy+}: !If
            - GameServerPodOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${GameServerPodFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:GameServerPodFunction/invocations
            - !Ref AWS::NoValue
          /validate-v1alpha1-gss/{proxy+}: !If
            - GameServerSetOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${GameServerSetFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:GameServerSetFunction/invocations
            - !Ref AWS::NoValue
          /policies/validate/{proxy+}: !If
            - PoliciesOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${PoliciesFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:PoliciesFunction/invocations
            - !Ref AWS::NoValue
          /images/pin/{proxy+}: !If
            - ImagePinOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ImagePinFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:ImagePinFunction/invocations
            - !Ref AWS::NoValue
          /images/validate/{proxy+}: !If
            - ImagePolicyOn
            - post:
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  uri: !If
                    - Private
                    - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ImagePolicyFunctionAliaslive}/invocations
                    - arn:aws:apigateway:local:lambda:path/2015-03-31/functions/arn:aws:lambda:local:0:function:ImagePolicyFunction/invocations
            - !Ref AWS::NoValue

  # Its routes stay in Body. Route resources need a ProtocolType, and adding that replaces an API.
  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: Public
    Properties:
      Body:
        openapi: 3.0.1
        info: {title: !Ref AWS::StackName, version: "1.0"}
        servers:
          - x-amazon-apigateway-endpoint-configuration: {disableExecuteApiEndpoint: !If [MutualTls, true, false]}
        paths:
          /pod-security/{proxy+}: !If
            - PodSecurityOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${PodSecurityFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /pod-security-fix/{proxy+}: !If
            - PodSecurityFixOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${PodSecurityFixFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /pod/mutate/{proxy+}: !If
            - FluentPvcMutateOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${FluentPvcMutateFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /pod/validate/{proxy+}: !If
            - FluentPvcValidateOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${FluentPvcValidateFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /mutate-pod/{proxy+}: !If
            - ControllerMeshOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ControllerMeshFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /dispatch/validate/{proxy+}: !If
            - DispatchValidateOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${DispatchValidateFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /dispatch/mutate/{proxy+}: !If
            - DispatchMutateOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${DispatchMutateFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /mutate-v1-pod/{proxy+}: !If
            - GameServerPodOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${GameServerPodFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /validate-v1alpha1-gss/{proxy+}: !If
            - GameServerSetOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${GameServerSetFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /policies/validate/{proxy+}: !If
            - PoliciesOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${PoliciesFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /images/pin/{proxy+}: !If
            - ImagePinOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ImagePinFunctionAliaslive}/invocations
            - !Ref AWS::NoValue
          /images/validate/{proxy+}: !If
            - ImagePolicyOn
            - post:
                parameters: [{name: proxy+, in: path, required: true}]
                responses: {}
                x-amazon-apigateway-integration:
                  type: aws_proxy
                  httpMethod: POST
                  payloadFormatVersion: "2.0"
                  uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ImagePolicyFunctionAliaslive}/invocations
            - !Ref AWS::NoValue

  HttpApiApiGatewayDefaultStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: Public
    Properties:
      ApiId: !Ref HttpApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref RateLimit, ThrottlingBurstLimit: !Ref BurstLimit}
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # The route, never the path, which holds the token.
        Format: >-
          {"id":"$context.requestId","address":"$context.identity.sourceIp","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency"}

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Condition: Public
    # Release 0.1.0 gave this group no name. Its logs stay when an update replaces it.
    UpdateReplacePolicy: Retain
    DeletionPolicy: Delete
    Properties:
      # Under any other prefix it takes a line in the account's log resource policy, which can be full.
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}/${HttpApi}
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
      Stage: !If [Public, !Ref HttpApiApiGatewayDefaultStage, ""]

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

  # Its alias is never called. It makes SAM publish a version for each change of code, which the check watches.
  RegistrarFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: registrar}}
    Properties:
      Description: Ravelin's registrar, a CloudFormation custom resource
      MemorySize: 256
      Timeout: 180
      Role: !GetAtt RegistrarRole.Arn
      LoggingConfig: {LogGroup: !Ref RegistrarLogs}
      DeploymentPreference: {Enabled: false}
      Environment:
        Variables:
          RAVELIN_REGISTRAR_SECRETS: !Sub ${AWS::StackName}/registrar

  # An exception can go unused until the day after it expires, so no review can be relied on to report it.
  ExpirySchedule:
    Type: AWS::Events::Rule
    Properties:
      Description: Has the registrar count the exceptions that are about to expire
      ScheduleExpression: rate(1 hour)
      Targets:
        - {Id: registrar, Arn: !GetAtt RegistrarFunction.Arn, Input: '{"Task": "CountExpiringExceptions"}'}

  ExpirySchedulePermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref RegistrarFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt ExpirySchedule.Arn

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
        Policies: !Ref Policies
        ImagePin: !Ref ImagePin
        ImagePolicy: !Ref ImagePolicy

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
            - !If [Private, !Ref RestApi.Stage, !Ref HttpApiApiGatewayDefaultStage]
            - !If [HasDomain, !Ref DomainMapping, ""]
            - !If [HasRecord, !Ref DomainRecord, ""]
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
            - !If [PoliciesOn, [!Ref PoliciesFunction.Version, !If [Private, !Ref PoliciesFunctionReviewPermissionlive, !Ref PoliciesFunctionReviewPermission]], []]
            - !If [ImagePinOn, [!Ref ImagePinFunction.Version, !If [Private, !Ref ImagePinFunctionReviewPermissionlive, !Ref ImagePinFunctionReviewPermission]], []]
            - !If [ImagePolicyOn, [!Ref ImagePolicyFunction.Version, !If [Private, !Ref ImagePolicyFunctionReviewPermissionlive, !Ref ImagePolicyFunctionReviewPermission]], []]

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

  # GradualRollout does not watch this one, or it would block the deployment that renews the exception.
  ExpiringExceptionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-expiring-exceptions
      AlarmDescription: An exception is about to expire, and the pods that need it will then be refused. `ravelin status` names it
      Namespace: !Sub Ravelin/${AWS::StackName}
      MetricName: ravelin_expiring_exceptions
      Statistic: Maximum
      Period: 3600
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: ignore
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
          {"type": "metric", "width": 12, "properties": {"title": "Would be denied without warnOnly", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_would_deny_total\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Uses of exceptions", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_exception_uses_total\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Own failures", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_failures_total\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Seconds to a verdict, p99", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",endpoint,cluster} MetricName=\"ravelin_review_duration_seconds\"', 'p99', 60)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Rejected requests", "region": "${AWS::Region}", "metrics": [[{"expression":
            "SEARCH('{\"Ravelin/${AWS::StackName}\",code} MetricName=\"ravelin_rejected_requests_total\"', 'Sum', 60)"}]]}},
          {"type": "alarm", "width": 12, "properties": {"title": "Alarms", "alarms":
            ["${FailuresAlarm.Arn}", "${GatewayErrorsAlarm.Arn}", "${GatewayThrottlesAlarm.Arn}", "${LatencyAlarm.Arn}",
             "${ExpiringExceptionsAlarm.Arn}"]}}
        ]}

  # --- The endpoints ---
  # One that is off keeps its role, which needs access to the clusters before the deployment that
  # turns it on, or that deployment's probe fails.

  DispatchTokensPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: DispatchTokens
      Roles:
        - !Ref DispatchValidateRole
        - !Ref DispatchMutateRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - "secretsmanager:GetSecretValue"
            Resource: !Sub "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/dispatch/*"

  RegistryCredentialsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: RegistryCredentials
      Roles:
        - !Ref ImagePinRole
        - !Ref ImagePolicyRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - "secretsmanager:GetSecretValue"
            Resource: !Sub "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/registry/*"

  EcrTokenPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: EcrToken
      Roles:
        - !Ref ImagePinRole
        - !Ref ImagePolicyRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - "ecr:GetAuthorizationToken"
            Resource: "*"

  EcrManifestsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: EcrManifests
      Roles:
        - !Ref ImagePinRole
        - !Ref ImagePolicyRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - "ecr:BatchGetImage"
            Resource: !Sub "arn:${AWS::Partition}:ecr:*:*:repository/*"

  EcrRolesPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: EcrRoles
      Roles:
        - !Ref ImagePinRole
        - !Ref ImagePolicyRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - "sts:AssumeRole"
            Resource: !Sub "arn:${AWS::Partition}:iam::*:role/ravelin-images*"

  EcrSignaturesAndFindingsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: EcrSignaturesAndFindings
      Roles:
        - !Ref ImagePolicyRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - "ecr:GetDownloadUrlForLayer"
              - "ecr:DescribeImageScanFindings"
            Resource: !Sub "arn:${AWS::Partition}:ecr:*:*:repository/*"

  InspectorFindingsPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: InspectorFindings
      Roles:
        - !Ref ImagePolicyRole
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - "inspector2:ListFindings"
              - "inspector2:ListCoverage"
            Resource: "*"

  # pod-security

  PodSecurityLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  PodSecurityRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt PodSecurityLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  PodSecurityFunction:
    Type: AWS::Serverless::Function
    Condition: PodSecurityOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: pod-security, Switch: !Ref PodSecurity}}
    Properties:
      Role: !GetAtt PodSecurityRole.Arn
      LoggingConfig: {LogGroup: !Ref PodSecurityLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  PodSecurityFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: PodSecurityPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PodSecurityFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/pod-security/*

  PodSecurityFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: PodSecurityPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PodSecurityFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/pod-security/*

  # pod-security-fix

  PodSecurityFixLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  PodSecurityFixRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt PodSecurityFixLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  PodSecurityFixFunction:
    Type: AWS::Serverless::Function
    Condition: PodSecurityFixOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: pod-security-fix, Switch: !Ref PodSecurityFix}}
    Properties:
      Role: !GetAtt PodSecurityFixRole.Arn
      LoggingConfig: {LogGroup: !Ref PodSecurityFixLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  PodSecurityFixFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: PodSecurityFixPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PodSecurityFixFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/pod-security-fix/*

  PodSecurityFixFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: PodSecurityFixPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PodSecurityFixFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/pod-security-fix/*

  # fluent-pvc-mutate

  FluentPvcMutateLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  FluentPvcMutateRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt FluentPvcMutateLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  FluentPvcMutateFunction:
    Type: AWS::Serverless::Function
    Condition: FluentPvcMutateOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: fluent-pvc-mutate, Switch: !Ref FluentPvcMutate}}
    Properties:
      Role: !GetAtt FluentPvcMutateRole.Arn
      LoggingConfig: {LogGroup: !Ref FluentPvcMutateLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  FluentPvcMutateFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: FluentPvcMutatePublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref FluentPvcMutateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/pod/mutate/*

  FluentPvcMutateFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: FluentPvcMutatePrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref FluentPvcMutateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/pod/mutate/*

  # fluent-pvc-validate

  FluentPvcValidateLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  FluentPvcValidateRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt FluentPvcValidateLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  FluentPvcValidateFunction:
    Type: AWS::Serverless::Function
    Condition: FluentPvcValidateOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: fluent-pvc-validate, Switch: !Ref FluentPvcValidate}}
    Properties:
      Role: !GetAtt FluentPvcValidateRole.Arn
      LoggingConfig: {LogGroup: !Ref FluentPvcValidateLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  FluentPvcValidateFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: FluentPvcValidatePublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref FluentPvcValidateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/pod/validate/*

  FluentPvcValidateFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: FluentPvcValidatePrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref FluentPvcValidateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/pod/validate/*

  # controller-mesh

  ControllerMeshLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ControllerMeshRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt ControllerMeshLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  ControllerMeshFunction:
    Type: AWS::Serverless::Function
    Condition: ControllerMeshOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: controller-mesh, Switch: !Ref ControllerMesh}}
    Properties:
      Role: !GetAtt ControllerMeshRole.Arn
      LoggingConfig: {LogGroup: !Ref ControllerMeshLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  ControllerMeshFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: ControllerMeshPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ControllerMeshFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/mutate-pod/*

  ControllerMeshFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: ControllerMeshPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ControllerMeshFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/mutate-pod/*

  # dispatch-validate

  DispatchValidateLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DispatchValidateRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt DispatchValidateLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  DispatchValidateFunction:
    Type: AWS::Serverless::Function
    Condition: DispatchValidateOn
    DependsOn:
      - DispatchTokensPolicy
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: dispatch-validate, Switch: !Ref DispatchValidate}}
    Properties:
      Role: !GetAtt DispatchValidateRole.Arn
      LoggingConfig: {LogGroup: !Ref DispatchValidateLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  DispatchValidateFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: DispatchValidatePublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref DispatchValidateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/dispatch/validate/*

  DispatchValidateFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: DispatchValidatePrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref DispatchValidateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/dispatch/validate/*

  # dispatch-mutate

  DispatchMutateLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DispatchMutateRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt DispatchMutateLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  DispatchMutateFunction:
    Type: AWS::Serverless::Function
    Condition: DispatchMutateOn
    DependsOn:
      - DispatchTokensPolicy
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: dispatch-mutate, Switch: !Ref DispatchMutate}}
    Properties:
      Role: !GetAtt DispatchMutateRole.Arn
      LoggingConfig: {LogGroup: !Ref DispatchMutateLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  DispatchMutateFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: DispatchMutatePublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref DispatchMutateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/dispatch/mutate/*

  DispatchMutateFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: DispatchMutatePrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref DispatchMutateFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/dispatch/mutate/*

  # game-server-pod

  GameServerPodLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  GameServerPodRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt GameServerPodLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  GameServerPodFunction:
    Type: AWS::Serverless::Function
    Condition: GameServerPodOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: game-server-pod, Switch: !Ref GameServerPod}}
    Properties:
      Role: !GetAtt GameServerPodRole.Arn
      LoggingConfig: {LogGroup: !Ref GameServerPodLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  GameServerPodFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: GameServerPodPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref GameServerPodFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/mutate-v1-pod/*

  GameServerPodFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: GameServerPodPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref GameServerPodFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/mutate-v1-pod/*

  # game-server-set

  GameServerSetLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  GameServerSetRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt GameServerSetLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  GameServerSetFunction:
    Type: AWS::Serverless::Function
    Condition: GameServerSetOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: game-server-set, Switch: !Ref GameServerSet}}
    Properties:
      Role: !GetAtt GameServerSetRole.Arn
      LoggingConfig: {LogGroup: !Ref GameServerSetLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  GameServerSetFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: GameServerSetPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref GameServerSetFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/validate-v1alpha1-gss/*

  GameServerSetFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: GameServerSetPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref GameServerSetFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/validate-v1alpha1-gss/*

  # policies

  PoliciesLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  PoliciesRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt PoliciesLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  PoliciesFunction:
    Type: AWS::Serverless::Function
    Condition: PoliciesOn
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: policies, Switch: !Ref Policies}}
    Properties:
      Role: !GetAtt PoliciesRole.Arn
      LoggingConfig: {LogGroup: !Ref PoliciesLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  PoliciesFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: PoliciesPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PoliciesFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/policies/validate/*

  PoliciesFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: PoliciesPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PoliciesFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/policies/validate/*

  # image-pin

  ImagePinLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ImagePinRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt ImagePinLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  ImagePinFunction:
    Type: AWS::Serverless::Function
    Condition: ImagePinOn
    DependsOn:
      - RegistryCredentialsPolicy
      - EcrTokenPolicy
      - EcrManifestsPolicy
      - EcrRolesPolicy
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: image-pin, Switch: !Ref ImagePin}}
    Properties:
      Role: !GetAtt ImagePinRole.Arn
      LoggingConfig: {LogGroup: !Ref ImagePinLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  ImagePinFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: ImagePinPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ImagePinFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/images/pin/*

  ImagePinFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: ImagePinPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ImagePinFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/images/pin/*

  # image-policy

  ImagePolicyLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ImagePolicyRole:
    Type: AWS::IAM::Role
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
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt ImagePolicyLogs.Arn}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/kubeconfig/*
              - !If [HasLookupRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref LookupRoleArns}, !Ref AWS::NoValue]

  ImagePolicyFunction:
    Type: AWS::Serverless::Function
    Condition: ImagePolicyOn
    DependsOn:
      - RegistryCredentialsPolicy
      - EcrTokenPolicy
      - EcrManifestsPolicy
      - EcrRolesPolicy
      - EcrSignaturesAndFindingsPolicy
      - InspectorFindingsPolicy
    Metadata: {BuildMethod: makefile, ProjectRootDirectory: scripts/sam-build, BuildProperties: {Binary: image-policy, Switch: !Ref ImagePolicy}}
    Properties:
      Role: !GetAtt ImagePolicyRole.Arn
      LoggingConfig: {LogGroup: !Ref ImagePolicyLogs}
      AutoPublishAliasAllProperties: true
      ReservedConcurrentExecutions: !If [Reserved, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      ProvisionedConcurrencyConfig: !If [Provisioned, {ProvisionedConcurrentExecutions: !Ref ProvisionedConcurrency}, !Ref AWS::NoValue]

  ImagePolicyFunctionReviewPermission:
    Type: AWS::Lambda::Permission
    Condition: ImagePolicyPublic
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ImagePolicyFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/images/validate/*

  ImagePolicyFunctionReviewPermissionlive:
    Type: AWS::Lambda::Permission
    Condition: ImagePolicyPrivate
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ImagePolicyFunctionAliaslive
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${RestApi}/*/POST/images/validate/*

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
    Description: What the custom domain's DNS record has to point at
    Condition: HasDomain
    Value: !GetAtt Domain.RegionalDomainName
  RegistrarRole:
    Value: !GetAtt RegistrarRole.Arn
  PodSecurityLookupRole:
    Value: !GetAtt PodSecurityRole.Arn
  PodSecurityFixLookupRole:
    Value: !GetAtt PodSecurityFixRole.Arn
  FluentPvcMutateLookupRole:
    Value: !GetAtt FluentPvcMutateRole.Arn
  FluentPvcValidateLookupRole:
    Value: !GetAtt FluentPvcValidateRole.Arn
  ControllerMeshLookupRole:
    Value: !GetAtt ControllerMeshRole.Arn
  DispatchValidateLookupRole:
    Value: !GetAtt DispatchValidateRole.Arn
  DispatchMutateLookupRole:
    Value: !GetAtt DispatchMutateRole.Arn
  GameServerPodLookupRole:
    Value: !GetAtt GameServerPodRole.Arn
  GameServerSetLookupRole:
    Value: !GetAtt GameServerSetRole.Arn
  PoliciesLookupRole:
    Value: !GetAtt PoliciesRole.Arn
  ImagePinLookupRole:
    Value: !GetAtt ImagePinRole.Arn
  ImagePolicyLookupRole:
    Value: !GetAtt ImagePolicyRole.Arn
